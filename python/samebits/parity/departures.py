"""The known ways in which some TensorFlow, or CANN, departs from its own rule.

docs/rules.md lists them. Each is stated as the arithmetic that is used instead. An element is
excused only if it has exactly those bits, so any other departure is a mismatch.
"""

from __future__ import annotations

import platform

import numpy as np

from samebits.bits.arithmetic import Arithmetic
from samebits.bits.compare import differing
from samebits.bits.formats import Array, Format
from samebits.ops import rules


def _known(form: Format, version: str) -> list[Arithmetic]:
    rule, known = Arithmetic(form, "tensorflow"), []
    # Arm flushes before it rounds. A product of two bfloat16 numbers needs no rounding there.
    if platform.machine() == "aarch64" and form.name == "float32":
        known.append(rule._replace(flushed_below=2.0**-126))
    # A bfloat16 op stops the flushing of inputs on its thread, for all later ops too.
    if version.startswith("2.6.") and rule.flushes:
        known.append(rule._replace(reads_subnormals=True))
    return known


def corrected(
    bits: Array, op: str, x: Array, y: Array, form: Format, version: str
) -> tuple[Array, int]:
    """That TensorFlow's result with the rule's bits where it departs in a known way, and how many
    such elements there are."""
    known = _known(form, version)
    if not known:
        return bits, 0
    by_rule = rules.apply(op, x, y, form, "tensorflow")
    return _excused(bits, by_rule, known, op, x, y)


def allowing_for_cann(
    bits: Array, by_rule: Array, op: str, x: Array, y: Array, form: Format
) -> Array:
    """A result of CANN's own kernel, with the cann rules' bits wherever it has those of a Div that
    is one place off. That reaches 16-bit results only at a tie or a boundary. Never for ours."""
    known = [Arithmetic(form, "cann", quotient_error=error) for error in (-1, 1)]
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
