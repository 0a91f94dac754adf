"""The last values of a run's variables, and how those of two runs differ."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, Iterator, NamedTuple

import numpy as np

from samebits.base.bits import FORMATS, Array, Format, element_count
from samebits.base.differences import differing
from samebits.native.run_folder import RunFolder
from samebits.tools.run import last_values

_PIECE_BYTES = 1 << 22
_PARTS = {"complex64": "float32", "complex128": "float64"}


class Value(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    start: int  # in bytes, as is `size`
    size: int
    digest: str
    file: Path
    is_a_copy: bool = False  # that a forked worker had of its parent's variable

    def pieces(self) -> Iterator[bytes]:
        with open(self.file, "rb") as file:
            file.seek(self.start)
            for done in range(0, self.size, _PIECE_BYTES):
                yield file.read(min(_PIECE_BYTES, self.size - done))


class LastValues(NamedTuple):
    # By name. The main thread's second variable of one name is "name #2". Other threads, and other
    # processes, may have more of the same name.
    values: dict[str, list[Value]]
    unread: list[str]  # why some are missing
    other_state: list[str]  # such as "a lookup table"

    @property
    def total(self) -> int:
        return sum(map(len, self.values.values()))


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


def read(folder: RunFolder) -> LastValues:
    notes = defaultdict(list)
    for kind, text in folder.log.of(last_values.Saving):
        notes[kind].append(text)
    found = LastValues(defaultdict(list), notes[last_values.UNREAD], notes[last_values.OTHER_STATE])
    if len(notes[last_values.BEGAN]) > len(notes[last_values.FINISHED]):
        found.unread.append("a process was killed before it could save its variables")
    values = [
        Value(one.name, *one[1:-2], folder.path / one.payload, one.is_a_copy)
        for one in sorted(folder.log.of(last_values.Saved), key=lambda one: one.payload)
    ]
    for value in sorted(values, key=lambda value: value.is_a_copy):
        # A forked worker's copy is kept only if it differs from the values so far, because the
        # number of workers that save one varies by chance.
        others = found.values[value.name]
        if not (value.is_a_copy and any(other.digest == value.digest for other in others)):
            others.append(value)
    return found


def digest_but_for_zeros(pieces: Iterable[bytes], dtype: str) -> bytes:
    """The same for two arrays that differ only in the signs of zeros, or in which NaN they hold."""
    form, digest = FORMATS.get(_PARTS.get(dtype, dtype)), hashlib.sha256()
    for piece in pieces:
        if form and form.is_float:
            bits = np.frombuffer(piece, form.bits).copy()
            bits[form.magnitude(bits) == 0] = 0
            bits[form.is_nan(bits)] = form.sign - 1
            piece = bits.tobytes()
        digest.update(piece)
    return digest.digest()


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


def _pairs(ours: list[Value], theirs: list[Value]) -> Iterator[tuple[Value | None, Value | None]]:
    """Threads and processes may come in any order, so equal values pair up first."""
    if len(ours) == len(theirs) == 1:
        yield ours[0], theirs[0]
        return
    alike: dict[object, tuple[list[Value], list[Value]]] = defaultdict(lambda: ([], []))
    for side, values in enumerate((ours, theirs)):
        for value in values:
            digest = digest_but_for_zeros(value.pieces(), value.dtype)
            alike[value.dtype, tuple(value.shape), digest][side].append(value)
    for a, b in alike.values():
        yield from zip(a, b)
    yield from itertools.zip_longest(
        [value for a, b in alike.values() for value in a[len(b) :]],
        [value for a, b in alike.values() for value in b[len(a) :]],
    )


def differences(a: LastValues, b: LastValues) -> list[VariableDifference]:
    """Gravest first."""
    found = []
    for name in {**a.values, **b.values}:
        for x, y in _pairs(a.values.get(name, []), b.values.get(name, [])):
            if not (x and y and (x.dtype, x.shape, x.digest) == (y.dtype, y.shape, y.digest)):
                found.append(_difference(name, x, y))
    found.sort(key=lambda one: (-sum(one.not_finite), -(one.largest or 0), -one.elements))
    return [one for one in found if one.elements or one.signs_of_zero]
