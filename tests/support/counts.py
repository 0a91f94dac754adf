"""Counts by op, from a report's line or from samebits. Ops that count nothing are left out."""

import re

from samebits import launches, native


def nonzero(by_op):
    assert list(by_op) == native.in_order([*native.default_ops(), *by_op])
    return {op: int(count) for op, count in by_op.items() if int(count)}


def all_reported(text, title="launches"):
    """For each line with that title."""
    lines = re.findall(f"{title}: (.*)", text)
    return [nonzero(dict(pair.split() for pair in line.split(", "))) for line in lines]


def reported(text, title="launches"):
    """There must be one such line."""
    (counts,) = all_reported(text, title)
    return counts


def launched_since(before):
    return nonzero({op: count - before[op] for op, count in launches().items()})
