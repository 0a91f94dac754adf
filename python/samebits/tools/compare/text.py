"""Compares what two runs printed or wrote as text, but for timings and the signs of zeros."""

from __future__ import annotations

import functools
import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from typing import Iterator, NamedTuple

_LINE_SHOWN = 200
_ESCAPE = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
# Lines that are left out: ours, which name the rules, and the logs of C++ libraries, except what
# tf.print writes.
_NOT_THE_PROGRAMS = re.compile(rb"samebits: |.{0,70} [\w/.-]+(?<!logging_ops)\.(cc|cpp|h):\d+\] ")
_NEGATIVE_ZERO = re.compile(rb"(?<![\w.])-(?=0(\.0*)?([eE][-+]?0+)?j?(?![\w.]))")
_NOT_FINITE = re.compile(rb"(?i)(?<![\w.])(nan|-?inf)(?:inity)?(?!\w)")
_NUMBER = rb"(?<![\w.])\d+(?:\.\d*)?(?:e[-+]?\d+)?"
# What is different in any two runs, and is no result.
_NEVER_A_RESULT = re.compile(
    rb"^[IWEF]\d{4} [\d:.]+ +\d+"  # the start of a line of absl's log
    rb"|(?<![\w.:])(?<!-\d\d[ @])\d\d?:\d\d:\d\d(?:[.,]\d+)?|ETA: *[\d:]+s?"  # a time
    rb"|\[[\d:]+(?:<[\d:?]+)?, *[\d.?]+ ?\w*/\w+"  # tqdm's times and rate
    rb"|(?<= at )0x[0-9a-f]+|(?<=\"shared_object_id\": )\d+"  # an address
    rb"|(?<=%\|)[^|]*(?=\|)"  # tqdm's bar, whose length depends on the timings beside it
)
_DATE = rb"\d{4}-\d\d-\d\d(?:[ T@]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?)?"
# What is probably a timing: a date, or a number beside a word for a time or a rate.
_TIMING = re.compile(
    _DATE
    + b"|"
    + _NUMBER
    + rb" ?(?:(?:[mun]|\xc2\xb5|milli)?s(?:ec(?:ond)?s?)?|min(?:ute)?s?|[a-zA-Z]*/s(?:ec)?)\b"
    rb"|(?i:(?:(?<![a-z])(?:time|elapsed|took|duration|seconds)|/s(?:ec)?)\W{1,3})" + _NUMBER
)
# A date, or a number of five digits or more. If the first and the third run print the same one,
# that is no chance, so it is a result and no timing.
_PRECISE = re.compile(_DATE + rb"|[1-9](?:\.?\d){4}")


@dataclass
class LineDifference:
    number: int
    texts: list[str | None]  # None where a run has no such line


class Line(NamedTuple):
    number: int
    shown: bytes  # as a terminal would show it in the end
    is_early: bool  # printed before the rule sets first differed, so they cannot have changed it
    gist: bytes  # without spaces to spare, the signs of zeros, and timings
    timings: tuple[bytes, ...]


@functools.lru_cache(maxsize=None)
def _random_names() -> re.Pattern[bytes]:
    folders = {
        os.fsencode(tempfile.gettempdir()),
        os.fsencode(os.path.realpath(tempfile.gettempdir())),
    }
    in_the_folder = rb"(?:%s)/[\w.-]*?" % b"|".join(map(re.escape, folders))
    return re.compile(rb"(%s|\btmp)[a-z0-9_]{8}(?![a-z0-9_-])" % in_the_folder)


def without_random_names(text: bytes) -> bytes:
    """Those that Python's tempfile makes up."""
    return _random_names().sub(rb"\1*", text)


def _shown_lines(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each with its number and where it ends. An array that was wrapped is one line, because one
    minus sign moves all of NumPy's line breaks."""
    parts: list[bytes] = []
    first = end = depth = 0
    for number, raw in enumerate(data.split(b"\n"), 1):
        # Of a progress bar, which goes back and writes over itself, only the last state counts.
        line = _ESCAPE.sub(b"", raw.rstrip(b"\r").rpartition(b"\r")[2]).replace(b"\b", b"")
        if not (depth > 0 and line[:1] in (b" ", b"")):
            if parts:
                yield first, end, b" ".join(parts)
            parts, first, depth = [], number, 0
        parts.append(line)
        depth += line.count(b"[") - line.count(b"]")
        end += len(raw) + 1
    yield first, end, b" ".join(parts)


def lines_of(data: bytes, early_bytes: float) -> list[Line]:
    lines = []
    for number, end, shown in _shown_lines(data):
        if shown.strip() and not _NOT_THE_PROGRAMS.match(shown):
            plain = without_random_names(_NEVER_A_RESULT.sub(b"*", shown))
            words = b" ".join(_NEGATIVE_ZERO.sub(b"", _TIMING.sub(b"*", plain)).split())
            gist = re.sub(rb"(?<=[\[(]) | (?=[\]),])", b"", words)  # NumPy pads beside a sign.
            lines.append(
                Line(number, shown, end <= early_bytes, gist, tuple(_TIMING.findall(plain)))
            )
    return lines


def _not_in(lines: list[Line], others: list[Line]) -> list[Line]:
    """In any order, because threads and processes print in any order."""
    left, found = Counter(line.gist for line in others), []
    for line in reversed(lines):  # so that those left over are the earliest
        left[line.gist] -= 1
        if left[line.gist] < 0 and not line.is_early:
            found.append(line)
    return found[::-1]


def _difference(a: Line | None, b: Line | None) -> LineDifference:
    texts = [line.shown.decode(errors="replace")[:_LINE_SHOWN] if line else None for line in (a, b)]
    return LineDifference(min(line.number for line in (a, b) if line), texts)


def first_difference(a: list[Line], b: list[Line]) -> LineDifference | None:
    """The first line of each that the other lacks."""
    ours, theirs = (next(iter(_not_in(*pair)), None) for pair in ((a, b), (b, a)))
    return _difference(ours, theirs) if ours or theirs else None


def not_finite(lines: list[Line]) -> Counter[bytes]:
    return Counter(word.lower() for line in lines for word in _NOT_FINITE.findall(line.shown))


def differ_in_zeros(a: list[Line], b: list[Line]) -> bool:
    ours, theirs = (sum(len(_NEGATIVE_ZERO.findall(one.shown)) for one in side) for side in (a, b))
    return ours != theirs


def _paired(a: list[Line], b: list[Line]) -> Iterator[tuple[Line, Line]]:
    """Of two texts with the same lines, but for early ones."""
    shared = {line.gist for line in a} & {line.gist for line in b}
    ours, theirs = ([line for line in side if line.gist in shared] for side in (a, b))
    from_the_end = list(zip(ours[::-1], theirs[::-1]))
    return ((x, y) for x, y in from_the_end[::-1] if not (x.is_early and y.is_early))


def differ_in_layout(a: list[Line], b: list[Line]) -> bool:
    """Whether the same lines come in another order, or with other spaces for no good reason."""
    spaces_count = not differ_in_zeros(a, b)
    for x, y in _paired(a, b):
        is_plain = spaces_count and x.shown.split() == y.shown.split() and not x.timings
        if x.gist != y.gist or (is_plain and x.shown.rstrip() != y.shown.rstrip()):
            return True
    return False


def precise_timings_that_differ(a: list[Line], b: list[Line]) -> Iterator[LineDifference]:
    """If a control repeats one of these digit for digit, it is a result after all."""
    for x, y in _paired(a, b):
        ours, theirs = (list(filter(_PRECISE.search, line.timings)) for line in (x, y))
        if ours and ours != theirs:
            yield LineDifference(x.number, _difference(x, y).texts)
