"""The expected results, from a clean child process.

After a takeover TensorFlow's own kernel is out of reach, and a check would compare ours with
itself.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from samebits.bits.cases import Case
from samebits.bits.compare import Difference, compare
from samebits.bits.formats import Array, Format
from samebits.building.libraries import GLUE_LIBRARY
from samebits.errors import SamebitsError
from samebits.ops import rules
from samebits.parity import departures, evaluate
from samebits.runtime import installed, native
from samebits.runtime.child import Child
from samebits.runtime.runner import Runner


class OpCall(NamedTuple):
    op: native.Op
    form: Format
    semantics: str
    case: Case

    def difference(self, actual: Array, expected: Array) -> Difference | None:
        """Of two results of this call, with its inputs in the message. None means the same bits."""
        op, form, _, case = self
        if actual.shape != expected.shape:
            raise SamebitsError(
                f"{op.name}, {case.name}: got shape {actual.shape}, expected {expected.shape}."
            )
        return compare(actual, expected, form, dict(zip(op.inputs, (case.x, case.y))))

    def allowing_for_cann(self, theirs: Array, expected: Array) -> Array:
        """A result that may be from CANN's own kernel, as it is to be compared with `expected`."""
        op, form, semantics, (_, x, y, *_) = self
        if semantics != "cann" or theirs.shape != expected.shape:
            return theirs
        return departures.allowing_for_cann(theirs, expected, op.name, x, y, form)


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

    def __init__(self) -> None:
        super().__init__("The process that computes the references")
        self.submit(_import_stock_tensorflow)

    def request(self, call: OpCall) -> None:
        """The next result() is the call's Expected."""
        self.submit(_expected, call)


def _import_stock_tensorflow() -> None:
    installed.tensorflow()
    if GLUE_LIBRARY.encode() in Path("/proc/self/maps").read_bytes():
        raise SystemExit(
            "Something loads samebits into every Python here, so no reference is clean."
        )


@functools.lru_cache(maxsize=None)
def _stock_kernel(op: native.Op, form: Format) -> evaluate.Kernel | None:
    """None if this TensorFlow's op lacks the type. Any other failure ends the check."""
    if not installed.stock_op_takes(op, form.name):
        return None
    return evaluate.for_any_shapes(Runner(), functools.partial(installed.stock_op, op), form)


def _expected(call: OpCall) -> Expected:
    op, form, semantics, (_, x, y, *_) = call
    version = installed.version()
    stock = _stock_kernel(op, form) if semantics == "tensorflow" else None
    if stock is None:
        return Expected(rules.apply(op.name, x, y, form, semantics), False, 0, version)
    # Expanded, because TensorFlow broadcasts over fewer axes than we do, or over none.
    operands = np.broadcast_arrays(x, rules.broadcastable(op, y))
    bits = stock(*(operand.copy() for operand in operands))
    bits, excused = departures.corrected(bits, op.name, x, y, form, version)
    return Expected(bits, True, excused, version)
