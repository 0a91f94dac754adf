"""Compares what two runs printed or wrote as text: exactly, but for the signs of zeros."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass

_LINE_SHOWN = 200
_ESCAPE = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]|\x08")
_SIGN_OF_ZERO = re.compile(
    rb"(?:(?<![A-Za-z0-9.])[-+]?|[-+](?=[0.e+]+j))(?!0,\d)(?=0(?:\.0*)?(?:[eE][-+]?0+)?(?!\.?\d|x))"
)
# As in "-0,5", "-000.0" or "step-0".
_LIKE_A_ZERO = re.compile(rb"(?<!\d)(?<!\d\.)[-+]?0+(?!\.?0*[1-9]|x)")
# What libraries write by themselves, from a clock or an address that we cannot make repeat.
_LOGGED = rb"(?:\d{4}-\d\d-\d\d [\d:]{8}\.\d{6}: [IWE]|[IWE]\d{4} [\d:]{8,16}\.\d{6} +\d+) [\w/.-]*"
_STAMPS = re.compile(
    _LOGGED + rb"logging_ops\.cc:\d+\] "  # the start of a line that tf.print logs
    rb"|" + _LOGGED + rb"\.(?:cc|cpp|h):\d+\] .*\n"  # any other line of TensorFlow's C++ log
    rb"|(?<=[IWEF]\d{4} [\d:]{8}\.\d{6}) +\d+(?= \w+\.py:\d+\] )"  # the thread in absl's log
    rb"|(?<=\"shared_object_id\": )\d+"  # in a model that Keras saved
    rb"|(?<= at 0x)[57af][0-9a-f]{11}(?=>)"  # in Python's name for an object
)  # fmt: skip


@dataclass
class LineDifference:
    number: int
    texts: list[str | None]  # None where a run has no such line


def without_stamps(data: bytes) -> bytes:
    return _STAMPS.sub(b"", data)


def unsigned(data: bytes) -> bytes:
    return _SIGN_OF_ZERO.sub(b"", data)


def differ_in_zeros(a: bytes, b: bytes) -> bool:
    return _SIGN_OF_ZERO.findall(a) != _SIGN_OF_ZERO.findall(b)


def _words(data: bytes) -> list[bytes]:
    """One minus sign moves the spaces and the line breaks of a whole array or table."""
    return re.findall(rb"[][(),]|[^][(),\s\x08]+", unsigned(data))


def first_difference(a: bytes, b: bytes) -> LineDifference | None:
    gist = _words if differ_in_zeros(a, b) else bytes
    if gist(a) == gist(b):
        return None
    number = 1
    for pair in itertools.zip_longest(a.splitlines(True), b.splitlines(True)):
        if None in pair or gist(pair[0]) != gist(pair[1]):
            break
        number += pair[0].endswith(b"\n")
    shown = (line and _ESCAPE.sub(b"", line).rstrip()[:_LINE_SHOWN] for line in pair)
    return LineDifference(
        number, [None if s is None else s.decode(errors="replace") for s in shown]
    )


def doubt_about(a: bytes, b: bytes) -> str:
    """Why two texts that differ may have the same results, if there is a reason."""
    # Threads that print have so few orders that the control may repeat one by chance.
    if sorted(a.splitlines(True)) == sorted(b.splitlines(True)):
        return "in the order of its lines"
    # One sign also changes the borders of a table, and the brackets of a complex number.
    ours, theirs = (re.findall(rb"-?\w+(?:\.\d+)?", _LIKE_A_ZERO.sub(b" ", one)) for one in (a, b))
    is_like_a_zero = ours == theirs and _LIKE_A_ZERO.findall(a) != _LIKE_A_ZERO.findall(b)
    return "in what may be the sign of a zero" if is_like_a_zero else ""


def departs_where_two_agree(text: bytes, one: bytes, other: bytes) -> bool:
    """Whether it lacks a word that both have, or has more words than either."""
    words, a, b = (Counter(_words(re.sub(rb"[=:/]", b" ", data))) for data in (text, one, other))
    return bool((a & b) - words) or sum(words.values()) > max(sum(a.values()), sum(b.values()))
