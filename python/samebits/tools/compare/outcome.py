"""What a run ended with, and how two such outcomes differ."""

from __future__ import annotations

import itertools
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, NamedTuple

import numpy as np

from samebits.base.bits import FORMATS, Array, Format, element_count
from samebits.base.differences import differing
from samebits.tools.run import last_values

_PIECE_BYTES = 1 << 22
_PARTS = {"complex64": "float32", "complex128": "float64"}
_NEGATIVE_ZERO = re.compile(rb"(?<![\w.])-(?=0(\.0*)?([eE][-+]?0+)?(?![\w.]))")
_LINE_SHOWN = 200


class Value(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    start: int  # in bytes, as is `size`
    size: int
    digest: str
    file: Path

    def pieces(self) -> Iterator[bytes]:
        with open(self.file, "rb") as file:
            file.seek(self.start)
            for done in range(0, self.size, _PIECE_BYTES):
                yield file.read(min(_PIECE_BYTES, self.size - done))


class Outcome(NamedTuple):
    # By name. A process's second variable of one name is "name #2". Several processes may each have
    # one of a name.
    values: dict[str, list[Value]]
    unread: list[str]  # why some are missing
    output: Path


@dataclass
class VariableDifference:
    """Of a variable in two runs. `elements` leaves out the zeros that differ only in sign."""

    name: str
    size: int
    elements: int = 0
    signs_of_zero: int = 0
    largest: float | None = None  # of the absolute differences between finite values
    not_finite: list[int] = field(default_factory=lambda: [0, 0])  # in one run and not the other
    remark: str = ""  # if the two cannot be laid side by side


@dataclass
class LineDifference:
    number: int
    texts: list[str | None]  # None where the output has ended


def read(folder: Path, output: Path) -> Outcome:
    outcome = Outcome(defaultdict(list), [], output)
    for index in sorted(folder.glob(f"*{last_values.INDEX_SUFFIX}")):
        # What follows the last newline was cut short.
        entries = [json.loads(line) for line in index.read_text().split("\n")[:-1]]
        if entries[-1:] != [last_values.END]:
            outcome.unread.append("a process was killed before it could save its variables")
        seen: Counter[str] = Counter()
        for entry in (entry for entry in entries if entry != last_values.END):
            if "unread" in entry:
                outcome.unread.append(f"{entry['unread']} could not be read: {entry['why']}")
                continue
            value = Value(**entry, file=index.with_suffix(last_values.VALUES_SUFFIX))
            seen[value.name] += 1
            number = f" #{seen[value.name]}" if seen[value.name] > 1 else ""
            outcome.values[value.name + number].append(value)
    return outcome


def _add_floats(found: VariableDifference, bits: list[Array], form: Format) -> Array:
    """Returns the absolute differences between finite values."""
    places = differing(bits[0], bits[1], form)
    with np.errstate(all="ignore"):
        a, b = (form.decode(side[places]).astype(np.float64) for side in bits)
        zeros, finite = (a == 0) & (b == 0), np.isfinite([a, b])
        found.signs_of_zero += int(zeros.sum())
        found.elements += int((~zeros).sum())
        for side in (0, 1):
            found.not_finite[side] += int((~finite[side] & finite[1 - side]).sum())
        return np.minimum(abs(a - b), np.finfo(float).max)[finite.all(axis=0) & ~zeros]


def _difference(name: str, a: Value | None, b: Value | None) -> VariableDifference:
    size = max(element_count(value.shape) for value in (a, b) if value)
    if a is None or b is None:
        return VariableDifference(name, size, max(size, 1), remark="in one run only")
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return VariableDifference(name, size, max(size, 1), remark="of another shape or type")
    form = FORMATS.get(_PARTS.get(a.dtype, a.dtype))
    if not (form and form.is_float) and not re.fullmatch(r"u?int(8|16|32|64)|bool", a.dtype):
        return VariableDifference(name, size, size, remark=f"of type {a.dtype}, compared whole")
    found = VariableDifference(name, size * (2 if a.dtype in _PARTS else 1))
    for pair in zip(a.pieces(), b.pieces()):
        if form and form.is_float:
            gaps = _add_floats(found, [np.frombuffer(side, form.bits) for side in pair], form)
        else:
            x, y = (np.frombuffer(side, a.dtype) for side in pair)
            gaps = abs(x.astype(np.float64) - y.astype(np.float64))[x != y]
            found.elements += gaps.size
        if gaps.size:
            found.largest = max(found.largest or 0.0, float(gaps.max()))
    return found


def _unmatched(values: list[Value], others: list[Value]) -> list[Value]:
    """Processes need not start in the same order twice, so equal values cancel anywhere."""
    left, theirs = [], [(other.dtype, other.shape, other.digest) for other in others]
    for value in values:
        if (value.dtype, value.shape, value.digest) in theirs:
            theirs.remove((value.dtype, value.shape, value.digest))
        else:
            left.append(value)
    return left


def variable_differences(a: Outcome, b: Outcome) -> list[VariableDifference]:
    """Gravest first."""
    found = []
    for name in {**a.values, **b.values}:
        ours, theirs = a.values.get(name, []), b.values.get(name, [])
        for pair in itertools.zip_longest(_unmatched(ours, theirs), _unmatched(theirs, ours)):
            found.append(_difference(name, *pair))
    found.sort(key=lambda one: (-sum(one.not_finite), -(one.largest or 0), -one.elements))
    return [one for one in found if one.elements or one.signs_of_zero]


def _but_for_zeros(line: bytes | None) -> bytes | None:
    # NumPy pads an array's other numbers when one has a sign.
    return line and re.sub(rb"(?<=[\[(]) ", b"", b" ".join(_NEGATIVE_ZERO.sub(b"", line).split()))


def _shown(line: bytes | None) -> str | None:
    return None if line is None else line.decode(errors="replace").rstrip("\n")[:_LINE_SHOWN]


def output_difference(a: Outcome, b: Outcome) -> tuple[LineDifference | None, bool]:
    """The first line that differs in more than the sign of zeros, and if one before differs so."""
    has_signs, respaced = False, None
    with open(a.output, "rb") as ours, open(b.output, "rb") as theirs:
        for number, pair in enumerate(itertools.zip_longest(ours, theirs), 1):
            if pair[0] == pair[1]:
                continue
            found = LineDifference(number, list(map(_shown, pair)))
            if _but_for_zeros(pair[0]) != _but_for_zeros(pair[1]):
                return found, has_signs
            has_signs |= any(_NEGATIVE_ZERO.search(line or b"") for line in pair)
            respaced = respaced or found
    # One sign changes the spaces of a whole array. Without any, other spaces are a difference.
    return None if has_signs else respaced, has_signs
