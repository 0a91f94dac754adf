"""The lines of a report that say where one finding is, and where it came from."""

from __future__ import annotations

import dataclasses

from samebits.base import screen
from samebits.base.screen import counted
from samebits.tools.audit import parts
from samebits.tools.audit.parts import GRAVE, Beginning, Example, Finding, Node, Origin

_BEGINNINGS = {
    parts.MADE: "came from {what}",
    parts.ARGUMENT: "came in with the argument `{name}`",
    parts.FEED: "came in with the feed `{name}`",
    parts.DATASET: "came in with a dataset's element",
    parts.VARIABLE: "came in with a variable's value",
    parts.CONSTANT: "came in with a constant",
    parts.INPUT: "came in with a value given to {what}",
    parts.LOST: "can be followed back only as far as {what}",
    "": "came from {what}",
}
_BEGINNINGS_SHOWN = 2


def at(node: Node | Origin) -> str:
    """Such as " at train.py:14 (layer conv1)", or nothing if the place is unknown."""
    if node.source is None:
        return f" in layer {node.layer}" if node.layer else ""
    return f" at {node.source}{f' (layer {node.layer})' if node.layer else ''}"


def with_code(line: str, node: Node | Origin, full: bool) -> list[str]:
    """The user's own words come after the line, or below it if they do not fit."""
    whole = f"{line}   {node.code}" if node.code else line
    if full or len(whole) <= screen.WIDTH:
        return [whole]
    # The place may wrap once, because cutting it short would lose the number of the line.
    place = fitted(line, full, width=screen.WIDTH * 3 // 2)
    return [place, fitted(f"        {node.code}", full)] if node.code else [place]


def fitted(line: str, full: bool, width: int = screen.WIDTH) -> str:
    return line if full or len(line) <= width else f"{line[: width - 3]}..."


def number(shown: str) -> str:
    """The bits are left to the JSON, because the number after them is exact too."""
    return shown.partition("(")[2][:-1]


def of_beginning(subject: str, one: Beginning, full: bool) -> list[str]:
    if one.how == parts.ONE_OF:
        shown, more = screen.first(one.one_of, _BEGINNINGS_SHOWN, full)
        lines = [line for each in shown for line in of_beginning("      one", each, full)]
        more += ["      and more that were not kept"] * one.has_more
        return [f"{subject} can be followed back only to where several meet:", *lines, *more]
    name = one.name if full else screen.shortened(one.name, 40)
    words = _BEGINNINGS[one.how].format(what=one.what, name=name)
    is_named = one.name == one.op or one.how in (parts.ARGUMENT, parts.FEED)
    where = at(one) or ("" if is_named else f" in node {one.name}")
    return with_code(f"{subject} {words}{where and ','}{where}", one, full)


def lines_of(node: Node, found: Finding, full: bool, in_detail: bool) -> list[str]:
    """Where a finding is, where it came from, and `in_detail` its node and its first example."""
    counts = f"({node.op}, {node.dtype}): {counted(node.calls, 'call')}, "
    counts += f"{found.elements:,} of {node.elements:,} elements differ"
    name = f"{node.name} {counts}" if full else screen.shortened(node.name, screen.WIDTH - 9)
    lines = with_code(f" {at(node)}", node, full) if at(node) else [f"  in node {name}"]
    feeder = found.first.fed_by if found.first else None
    if feeder is not None and feeder.source == node.source:  # Its code is shown already.
        feeder = dataclasses.replace(feeder, code=None)
    if feeder is not None and parts.beginning_of(found):
        lines += of_beginning("    It", feeder, full)
    # Naming a whole function as the source would not help the user.
    elif feeder and at(feeder) and found.cause in GRAVE and "PartitionedCall" not in feeder.op:
        lines += of_beginning("    Its input", feeder, full)
    if in_detail:
        lines += [f"    node {name}"] if at(node) else []
        lines += _of_example(found.first, full) if found.first else []
    return lines


def _of_example(first: Example, full: bool) -> list[str]:
    inputs, results = (
        ", ".join(f"{name} {number(shown)}" for name, shown in part.items())
        for part in (first.inputs, first.results)
    )
    start = f"    first in call {first.call} at {first.index}: {inputs}"
    line = f"{start} -> {results}"
    return [line] if full or len(line) <= screen.WIDTH else [start, f"      -> {results}"]
