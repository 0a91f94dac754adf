"""The one loop that judges results against their references.

Built-in cases, recordings, a user's arrays and CANN's dumps all come here as a Call, with one or
more Answers to it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Mapping, NamedTuple, Sequence

import numpy as np

from samebits import native
from samebits.base.bits import Array, Format, Piece, part, pieces
from samebits.base.differences import Comparison, Difference
from samebits.base.errors import SamebitsError
from samebits.base.terms import CANN
from samebits.ops.values import Case
from samebits.tools.check.kernels import Kernel
from samebits.tools.check.reference import Expected, Reference, allowing_for_cann

# The references take some tens of bytes for each element, so they get this many at a time. Each
# built-in case fits, so that a kernel meets its shapes uncut.
PIECE_ELEMENTS = 1 << 20


class Call(NamedTuple):
    op: native.Op
    form: Format
    case: Case
    known: Mapping[str, Expected] = {}  # its results that need no reference, by rule set

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the result."""
        _, x, y, crossed, _ = self.case
        if crossed:
            return tuple(np.broadcast(x, y).shape)
        return native.output_shape(self.op.name, x.shape, y.shape)


class Answer(NamedTuple):
    """A result, and the rule set to hold it to."""

    rules: str
    result: Array | Kernel  # its bits, or a kernel that is to compute them
    may_be_canns: bool = False  # If so, it is allowed the known error of CANN's division.
    with_examples: bool = True  # of the elements that differ


@dataclass
class Judgement:
    rules: str
    reference: str = ""  # whose results stood for the rules
    elements: int = 0
    departures: int = 0  # of that TensorFlow from its own rule
    difference: Difference | None = None  # None means the same bits


# Gets each piece with its inputs by name, each answer's bits, and the expected bits by rule set.
Watcher = Callable[[Piece, Mapping[str, Array], Sequence[Array], Mapping[str, Array]], None]


def judge(
    reference: Reference | None, call: Call, answers: Sequence[Answer], watch: Watcher | None = None
) -> list[Judgement]:
    """One for each answer. It needs no reference for a result that the call knows."""
    op, form, case, known_whole = call
    shape = call.shape
    judgements = [Judgement(answer.rules) for answer in answers]
    comparisons = [Comparison(form, shape, answer.with_examples) for answer in answers]
    for piece in pieces(shape, PIECE_ELEMENTS):
        x, y = (part(bits, piece, len(shape)) for bits in (case.x, case.y))
        inputs = dict(zip(op.inputs, (x, y)))
        results: list[Array] = []
        known = {
            rules: whole._replace(bits=part(whole.bits, piece, len(shape)))
            for rules, whole in known_whole.items()
        }
        for answer, judgement, comparison in zip(answers, judgements, comparisons):
            is_new = answer.rules not in known
            # The reference is asked now, so that its process computes while our kernel runs.
            if is_new and reference is not None:
                reference.request(op, form, answer.rules, x, y)
            if callable(answer.result):
                bits = answer.result(*case._replace(x=x, y=y).operands())
                _require_shape(call, bits.shape, _shape_of(piece, shape))
            else:
                _require_shape(call, answer.result.shape, shape)
                bits = part(answer.result, piece, len(shape))
            if is_new and reference is not None:
                known[answer.rules] = reference.result()
            expected = known[answer.rules]
            results.append(bits)
            if answer.may_be_canns and answer.rules == CANN:
                bits = allowing_for_cann(bits, expected.bits, op.name, x, y, form)
            comparison.add(bits, expected.bits, inputs)
            judgement.reference = expected.source
            judgement.elements += bits.size
            judgement.departures += expected.departures
        if watch is not None:
            watch(piece, inputs, results, {rules: one.bits for rules, one in known.items()})
    for judgement, comparison in zip(judgements, comparisons):
        judgement.difference = comparison.difference()
    return judgements


def _shape_of(piece: Piece, whole: tuple[int, ...]) -> tuple[int, ...]:
    cut = (len(range(size)[indices]) for indices, size in zip(piece, whole))
    return (*cut, *whole[len(piece) :])


def _require_shape(call: Call, got: tuple[int, ...], expected: tuple[int, ...]) -> None:
    if got != expected:
        raise SamebitsError(
            f"{call.op.name}, {call.case.name}: got shape {got}, expected {expected}."
        )
