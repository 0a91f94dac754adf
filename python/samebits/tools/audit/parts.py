"""The parts of an audit's report: nodes, findings and where they came from."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from typing import Any, TypeVar

from samebits.base.report import Omission
from samebits.base.terms import CAUSES, CREATED, HIDDEN, TENSORFLOW, VALUE

GRAVE = (HIDDEN, CREATED, VALUE)
# How a NaN or an infinity began. The last two are for a trail that ends early, and for several.
MADE, ARGUMENT, FEED, DATASET, VARIABLE = "made", "argument", "feed", "dataset", "variable"
CONSTANT, INPUT, LOST, ONE_OF = "constant", "input", "lost", "one of"


@dataclass
class Source:
    """A line of the user's own."""

    file: str
    line: int

    def __str__(self) -> str:
        inside = os.path.relpath(self.file) if os.path.isabs(self.file) else self.file
        return f"{os.path.basename(self.file) if inside.startswith('..') else inside}:{self.line}"


@dataclass
class Origin:
    """A node of any op, with the user's line that it comes from if that is known."""

    name: str
    op: str
    source: Source | None = None
    code: str | None = None  # the text of that line
    layer: str | None = None
    # For a node of a gradient: the type of the forward op, whose line this is.
    gradient_of: str | None = None
    made_it: bool = False  # whether a NaN or an infinity was followed from where it began here

    @property
    def what(self) -> str:
        return f"the gradient of {self.gradient_of}" if self.gradient_of else self.op


@dataclass
class Beginning(Origin):
    """Where a NaN or an infinity began, as far as it could be followed."""

    how: str = ""  # If this is empty and not `made_it`, the node only gave an input.
    is_overflow: bool = False  # of float16
    one_of: list[Beginning] = field(default_factory=list)
    has_more: bool = False  # than `one_of` lists

    @property
    def place(self) -> tuple[str, str]:
        """The same for the nodes of one line."""
        return self.what, str(self.source or self.name)


@dataclass
class ReachedNan:
    reached: str  # "variable" or "result"
    fed_by: Beginning


@dataclass
class Hit(Origin):
    """A node of another op whose inputs met its condition, with the first such element."""

    index: str = ""
    inputs: dict[str, str] = field(default_factory=dict)
    is_tiny: bool = False  # whether both results always stayed below the smallest normal number


@dataclass
class WatchedOp:
    """Another op, under --other-ops."""

    op: str
    condition: str
    calls: int
    calls_hit: int
    elements_hit: int
    hits: list[Hit]


@dataclass
class Example:
    """The first element of a node in which the rule sets differed for some cause."""

    call: int  # of this node, from 1
    order: int  # in time, among all examples
    index: str
    inputs: dict[str, str]
    results: dict[str, str]  # by rule set
    # Where its NaN or infinity began, or else what gave the node its first input.
    fed_by: Beginning | None = None


@dataclass
class Finding:
    """One cause in one node."""

    cause: str
    elements: int
    calls: int
    first: Example | None
    # Of its calls, those that overflowed float16 under both sets of rules.
    overflowed_calls: int = 0


@dataclass
class Node:
    name: str
    op: str
    dtype: str
    calls: int
    elements: int
    findings: list[Finding]  # gravest first
    shapes: list[list[int]] | None = None  # of its first call's inputs
    source: Source | None = None
    code: str | None = None  # the text of that line
    layer: str | None = None
    baseline: str = TENSORFLOW  # the rule set that CANN's was held against

    def rank(self) -> tuple[int, int, str]:
        if not self.findings:
            return len(CAUSES), 0, self.name
        return CAUSES.index(self.findings[0].cause), -self.findings[0].elements, self.name


def built(kind: type[_Part], stored: dict[str, Any]) -> _Part:
    """A report or a part of one, from its JSON. Keys that are unknown here are ignored."""
    values = {}
    for name in (one.name for one in dataclasses.fields(kind) if one.name in stored):  # type: ignore[arg-type]
        value, inner = stored[name], _PARTS.get(name)
        if inner and value is not None:
            value = (
                [built(inner, one) for one in value]
                if isinstance(value, list)
                else built(inner, value)
            )
        values[name] = value
    return kind(**values)


_Part = TypeVar("_Part")
_PARTS: dict[str, type] = {
    "nodes": Node,
    "findings": Finding,
    "first": Example,
    "fed_by": Beginning,
    "one_of": Beginning,
    "nans": ReachedNan,
    "source": Source,
    "not_examined": Omission,
    "never_ran": Omission,
    "watched_ops": WatchedOp,
    "hits": Hit,
}


def beginning_of(found: Finding) -> Beginning | None:
    """None if no NaN or infinity was followed to it."""
    feeder = found.first.fed_by if found.first else None
    return feeder if feeder is not None and (feeder.made_it or feeder.how) else None
