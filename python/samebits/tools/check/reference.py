"""The expected results, from a clean child process.

After a takeover TensorFlow's own kernel is out of reach, and a check would compare ours with
itself.

Some TensorFlows, and CANN, depart from their own rule in known ways (docs/reference/rules.md).
Each is stated here as the arithmetic that is used instead. An element is excused only if it has
exactly those bits, so any other departure is a mismatch.
"""

from __future__ import annotations

import functools
import os
import platform
import re
from typing import NamedTuple, Sequence, Tuple

import numpy as np

from samebits import native, ops, routes
from samebits.base.bits import Array, Format
from samebits.base.child import Child
from samebits.base.differences import differing
from samebits.base.settings import Settings
from samebits.base.terms import CANN, TENSORFLOW
from samebits.ops import rules
from samebits.ops.rules import Arithmetic
from samebits.routes.runners import Runner
from samebits.tf import installed
from samebits.tools.check import kernels

_Calls = Sequence[Tuple[native.Op, Format, Array, Array]]
# XLA compiles anew for each shape, so it gets its inputs in rows of one of these lengths.
_SHORT_ROW, _LONG_ROW = 1 << 12, 1 << 18


class Expected(NamedTuple):
    bits: Array
    from_tensorflow: bool  # or else all of it is from the NumPy statement of the rules
    # Elements where this TensorFlow departs in a known way. `bits` follows the rule there.
    departures: int
    tensorflow_version: str

    @property
    def source(self) -> str:
        is_stock = self.from_tensorflow
        return f"TensorFlow {self.tensorflow_version} CPU" if is_stock else "NumPy statement"


class Reference(Child):
    """Make it early, so that its import of TensorFlow overlaps this process's."""

    def __init__(self, settings: Settings) -> None:
        # A bad setting or a missing TensorFlow is refused here, where the error is clearer than
        # from the child.
        routes.choose(settings)
        installed.require_tensorflow()
        # These switch on eager mode, XLA, oneDNN and the like, any of which can change a result.
        switches = [name for name in os.environ if re.match("TF(?!_CPP_)|XLA_|ONEDNN_|DNNL_", name)]
        super().__init__(
            "The process that computes the references", environment=dict.fromkeys(switches)
        )
        self.submit(_import_stock_tensorflow)

    def request(self, op: native.Op, form: Format, semantics: str, x: Array, y: Array) -> None:
        """The next result() is the Expected for these inputs."""
        self.submit(_expected, op, form, semantics, x, y)

    def request_many(self, calls: _Calls, rule_sets: Sequence[str]) -> None:
        """The next result() has, for each of these small calls, the Expected of each rule set."""
        self.submit(_expected_of_each, calls, rule_sets)


def _import_stock_tensorflow() -> None:
    if not installed.facts().flushes_eagerly:  # A sitecustomize may have switched eager mode on.
        installed.tensorflow().compat.v1.disable_eager_execution()
    if installed.knows_op(native.own_name("MulNoNan")):
        raise SystemExit(
            "Something loads samebits into every Python here, so no reference is clean. Remove it "
            "from sitecustomize.py or the .pth file that does so."
        )


@functools.lru_cache(maxsize=None)
def _stock_kernel(op: native.Op, form: Format, semantics: str) -> kernels.Kernel | None:
    """None if this TensorFlow lacks the type or the rules. Any other failure ends the check."""
    if semantics == CANN or not installed.stock_op_takes(op, form.name):
        return None
    stock = functools.partial(installed.stock_op, op)
    if semantics == TENSORFLOW:
        return kernels.for_any_shapes(Runner(), stock, form)
    if not installed.facts().has_jit_compile:
        return None
    compiled = installed.tensorflow().function(stock, autograph=False, jit_compile=True)
    return functools.partial(_in_rows, kernels.for_any_shapes(Runner(), compiled, form))


def _in_rows(kernel: kernels.Kernel, x: Array, y: Array) -> Array:
    length = _SHORT_ROW if x.size <= _SHORT_ROW else _LONG_ROW
    padding = -x.size % length if x.size else length
    rows = (np.pad(one.ravel(), (0, padding), "constant").reshape(-1, length) for one in (x, y))
    return np.concatenate(list(map(kernel, *rows)))[: x.size].reshape(x.shape)


def _expected(op: native.Op, form: Format, semantics: str, x: Array, y: Array) -> Expected:
    facts, stock = installed.facts(), _stock_kernel(op, form, semantics)
    if stock is None:
        return Expected(rules.apply(op.name, x, y, form, semantics), False, 0, facts.version)
    # The inputs are broadcast first, because TensorFlow's op broadcasts over fewer axes than ours,
    # or over none.
    operands = np.broadcast_arrays(x, rules.broadcastable(op, y))
    bits = stock(*(operand.copy() for operand in operands))
    bits, excused = corrected(bits, op.name, x, y, Arithmetic(form, semantics), facts)
    return Expected(bits, True, excused, facts.version)


def _expected_of_each(calls: _Calls, rule_sets: Sequence[str]) -> list[dict[str, Expected]]:
    return [{s: _expected(op, form, s, x, y) for s in rule_sets} for op, form, x, y in calls]


def corrected(
    bits: Array, op: str, x: Array, y: Array, rule: Arithmetic, facts: installed.Facts
) -> tuple[Array, int]:
    """That TensorFlow's result with the rule's bits where it departs in a known way, and how many
    such elements there are."""
    known = []
    # Arm flushes before it rounds. A product of two bfloat16 numbers needs no rounding there.
    if platform.machine() == "aarch64" and rule.form.name == "float32":
        known.append(rule._replace(flushed_below=2.0**-126))
    if facts.bfloat16_stops_flushing and rule.flushes:
        known.append(rule._replace(reads_subnormals=True))
    if not known:
        return bits, 0
    return _excused(bits, rules.evaluate(op, x, y, rule), known, op, x, y)


def allowing_for_cann(
    bits: Array, by_rule: Array, op: str, x: Array, y: Array, form: Format
) -> Array:
    """A result of CANN's own kernel, with the cann rules' bits wherever it has those of a Div that
    is one place off. That reaches 16-bit results only at a tie or a boundary. Never for ours."""
    if ops.module_of(op).HARD_INPUTS != "quotients":
        return bits
    known = [Arithmetic(form, CANN, quotient_error=error) for error in (-1, 1)]
    return _excused(bits, by_rule, known, op, x, y)[0]


def _excused(
    bits: Array, by_rule: Array, known: list[Arithmetic], op: str, x: Array, y: Array
) -> tuple[Array, int]:
    departed = unexplained = differing(bits, by_rule, known[0].form)
    for arithmetic in known if departed.size else ():
        instead = rules.evaluate(op, x, y, arithmetic)
        unexplained = np.intersect1d(unexplained, differing(bits, instead, arithmetic.form))
    excused, result = np.setdiff1d(departed, unexplained), np.array(bits, order="C")
    result.reshape(-1)[excused] = by_rule.reshape(-1)[excused]
    return result, excused.size
