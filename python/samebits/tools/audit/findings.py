"""An audit's findings, as text, as HTML and as JSON."""

from __future__ import annotations

import html
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from samebits.base import screen
from samebits.base.report import Omission, Report, status_of
from samebits.base.screen import counted
from samebits.base.terms import CAUSES, CREATED, HIDDEN, SIGN_OF_ZERO, SUBNORMAL, VALUE
from samebits.ops import neighbours

FORMAT, VERSION = "samebits-audit", 1
PORTED_REASON = "the program imports an adapter, which can send its graphs to CANN unseen"
_NO_DIFFERENCE = "no difference"
_GRAVE = (HIDDEN, CREATED, VALUE)
# How many nodes are shown, on a terminal and in a notebook.
TEXT_ROWS, HTML_ROWS = 3, 5
_OTHER_OPS_SHOWN = 3
# Of 24, less the route, the launches, the summary, the count of the rest, and two lines that wrap.
_SCREEN_LINES = 18


@dataclass
class Example:
    """The first element of a node in which the rule sets differed for some cause."""

    call: int  # of this node, from 1
    order: int  # in time, among all examples
    index: str
    inputs: dict[str, str]
    results: dict[str, str]  # by rule set

    def __str__(self) -> str:
        # The bits are left to the JSON: the number after them is exact too.
        inputs, results = (
            ", ".join(f"{name} {shown.partition('(')[2][:-1]}" for name, shown in part.items())
            for part in (self.inputs, self.results)
        )
        return f"call {self.call} at {self.index}: {inputs} -> {results}"

    def lines(self, start: str, full: bool) -> list[str]:
        line = f"{start}{self}"
        if full or len(line) <= screen.WIDTH:
            return [line]
        inputs, _, results = line.rpartition(" -> ")
        return [inputs, f"      -> {results}"]


@dataclass
class Finding:
    """One cause in one node."""

    cause: str
    elements: int
    calls: int
    first: Example | None


@dataclass
class Node:
    name: str
    op: str
    dtype: str
    calls: int
    elements: int
    findings: list[Finding]  # gravest first
    shapes: list[list[int]] | None = None  # of its first call's inputs

    def rank(self) -> tuple[int, int, str]:
        if not self.findings:
            return len(CAUSES), 0, self.name
        return CAUSES.index(self.findings[0].cause), -self.findings[0].elements, self.name


@dataclass(repr=False)
class AuditReport(Report):
    """Where CANN's built-in rules would have differed from TensorFlow's in a run.

    `ok` is strict: it takes no notice of `accept`, and minds the sign of a zero. `exit_status` is
    the gate. As a truth value, an audit is always true.
    """

    unit = "calls"

    route: str
    ops: list[str]
    nodes: list[Node]  # gravest first
    failed_calls: int
    not_examined: list[Omission] = field(default_factory=list)
    accept: list[str] = field(default_factory=list)  # globs over the names of nodes
    other_ops: list[str] = field(default_factory=list)  # the neighbours in the graphs that ran
    rules: list[str] = field(default_factory=list)  # those under which the program's calls ran
    not_chosen: list[str] = field(default_factory=list)  # ops there too, that --ops would bring in
    caveats: list[str] = field(default_factory=list)  # what the cann rules cannot know of `ops`
    other_nodes: int = 0  # in the graphs that ran, of all ops but `ops`

    @property
    def calls(self) -> int:
        return sum(node.calls for node in self.nodes)

    @property
    def examined(self) -> int:
        return self.calls

    @property
    def omissions(self) -> list[Omission]:
        failed = Omission.because(f"{self.failed_calls:,} of the calls failed")
        is_unlisted = self.failed_calls and failed not in self.not_examined
        return [failed, *self.not_examined] if is_unlisted else self.not_examined

    @property
    def findings(self) -> list[str]:
        return [f"{node.name}: {cause}" for cause in CAUSES for node, _ in self._with(cause)]

    def __bool__(self) -> bool:
        return True

    @property
    def elements(self) -> int:
        return sum(node.elements for node in self.nodes)

    @property
    def causes(self) -> dict[str, int]:
        """How many elements would differ, for each cause that occurred."""
        return {
            cause: sum(found.elements for _, found in self._with(cause))
            for cause in CAUSES
            if self._with(cause)
        }

    @property
    def changes_training(self) -> bool:
        """Whether anything but the sign of a zero would differ."""
        return any(cause != SIGN_OF_ZERO for cause in self.causes)

    @property
    def complete(self) -> bool:
        """Whether everything was examined, but for nodes that are accepted."""
        return not status_of(self.calls, self._unaccepted(self.omissions), ())

    @property
    def accepted(self) -> dict[str, int]:
        """How many findings, and how many unexamined nodes, `accept` covers."""
        findings = sum(len(node.findings) for node in self.nodes if self._accepts(node.name))
        omissions = sum(self._accepts(omission.name) for omission in self.not_examined)
        return {"findings": findings, "not_examined": omissions}

    def exit_status(self, fail_on: str) -> int:
        """The audit as a gate.

        Args:
            fail_on: "any" for every finding, or "training" for all but the sign of a zero.

        Returns:
            1 for such a finding in a node that is not accepted, else 2 if incomplete, else 0.

        Raises:
            ValueError: There is no such level.
        """
        causes = {found.cause for node in self._unaccepted(self.nodes) for found in node.findings}
        if fail_on not in ("training", "any"):
            raise ValueError(f"Unknown level {fail_on!r}. Use 'training' or 'any'.")
        if fail_on == "training":
            causes.discard(SIGN_OF_ZERO)
        return status_of(self.calls, self._unaccepted(self.omissions), causes)

    @property
    def verdict(self) -> str:
        return " ".join([super().verdict, *self._limits(), *self.caveats])

    @property
    def scope(self) -> str:
        return f"Only {screen.listed(self.ops)} {'were' if self.ops[1:] else 'was'} examined."

    @property
    def coverage(self) -> str:
        """What a verdict speaks of, such as "MulNoNan and Relu6Grad (10 of 2,101 nodes)"."""
        missed = sum(omission.name is not None for omission in self.omissions)
        total = len(self.nodes) + missed + self.other_nodes
        nodes = f"{len(self.nodes):,} of {counted(total, 'node')}"
        if (
            not self.other_nodes
        ):  # Eager calls of other ops are in no graph, and so are not counted.
            nodes = f"{counted(len(self.nodes), 'node')}; other ops were not counted"
        return f"{screen.listed(self.ops or ['no op'])} ({nodes})"

    @property
    def proviso(self) -> str:
        """Ends a sentence that says that nothing changes."""
        return ", as far as that can be predicted" if self.caveats else ""

    def remarks(self) -> list[str]:
        """On what the cann rules cannot know, and on ops that could have been examined too."""
        return [*self.caveats, *neighbours.not_chosen_lines(dict.fromkeys(self.not_chosen))]

    def earliest(self) -> tuple[Node, Finding] | None:
        """The first grave difference in time, or else the first of the gravest cause."""
        pairs = [pair for cause in _GRAVE for pair in self._with(cause)]
        lesser = (pair for cause in CAUSES for pair in self._with(cause))
        return min(pairs, key=_time_of) if pairs else next(lesser, None)

    def _own_keys(self) -> dict[str, Any]:
        """`--audit-json` writes them. docs/checking-a-model.md lists them."""
        totals = ("changes_training", "calls", "elements", "causes", "accepted")
        summary = {name: getattr(self, name) for name in totals}
        return {"format": FORMAT, "version": VERSION, **summary, **asdict(self)}

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> AuditReport:
        def finding(found: dict[str, Any]) -> Finding:
            return Finding(**{**found, "first": found["first"] and Example(**found["first"])})

        nodes = [
            Node(**{**node, "findings": [finding(found) for found in node["findings"]]})
            for node in stored["nodes"]
        ]
        unknown = {"name": None, "op": None, "reason": "its release did not note what it missed"}
        omissions = [Omission(**omission) for omission in stored.get("not_examined", [unknown])]
        later_keys = ("accept", "other_ops", "rules", "not_chosen", "caveats")
        later = {key: stored.get(key, []) for key in later_keys}
        return AuditReport(
            stored["route"],
            stored["ops"],
            nodes,
            stored["failed_calls"],
            omissions,
            **later,
            other_nodes=stored.get("other_nodes", 0),
        )

    def _accepts(self, name: str | None) -> bool:
        # An eager call's name has brackets, which a glob would take for a set of characters.
        return name is not None and any(name == p or fnmatchcase(name, p) for p in self.accept)

    def _unaccepted(self, named: list[Any]) -> list[Any]:
        return [one for one in named if not self._accepts(one.name)]

    def _verdicts(self) -> tuple[str, str, str]:
        causes, pointer = self.causes, "`samebits compare` says if they do"
        if any(cause in causes for cause in _GRAVE):
            different = f"CANN's built-in rules can change training. {pointer}"
        elif SUBNORMAL in causes:
            different = f"CANN's built-in rules can change training, by tiny values. {pointer}"
        elif self.omissions:
            different = "what was examined differs in the sign of zero"
        else:
            different = "CANN's rules change only the sign of zero, which seldom changes training"
            different += self.proviso
        start = f"Verdict: in {self.coverage},"
        return (
            f"{start} CANN's built-in rules would give the same bits in this run{self.proviso}.",
            f"{start} {different}.",
            f"{start} what was examined differs in nothing."
            if self.calls
            else "Verdict: nothing to judge, because no call reached samebits.",
        )

    def _limits(self) -> list[str]:
        """The sentences that say how far the verdict reaches."""
        sentences = []
        if not self.complete:
            missed = self._unaccepted(self.omissions)
            reasons = [omission.reason for omission in missed if omission.name is None]
            nodes = len(missed) - len(reasons)
            reasons += [f"{counted(nodes, 'node')} went unexamined"] if nodes else []
            sentences.append(
                f"The audit is INCOMPLETE: {'; '.join(reasons) or 'calls are missing'}."
            )
        if self.accept:
            findings, nodes = self.accepted.values()
            covered = f"{counted(findings, 'finding')} and {counted(nodes, 'unexamined node')}"
            sentences.append(f"Accepted: {covered}.")
        return sentences

    def _with(self, cause: str) -> list[tuple[Node, Finding]]:
        """The earliest first, since that is where a NaN began to spread."""
        pairs = [(n, found) for n in self.nodes for found in n.findings if found.cause == cause]
        return sorted(pairs, key=_time_of)

    def _sections(self) -> dict[str, list[tuple[Node, Finding]]]:
        """By their titles."""
        sections = {}
        for cause, elements in self.causes.items():
            pairs = self._with(cause)
            counts = f"{counted(len(pairs), 'node')}: {counted(elements, 'element')}"
            sections[f"{cause}, in {counts}"] = pairs
        same = [(n, Finding(_NO_DIFFERENCE, 0, 0, None)) for n in self.nodes if not n.findings]
        if same:
            sections[f"{_NO_DIFFERENCE}, in {counted(len(same), 'node')}"] = same
        return sections

    def _summary(self) -> str:
        return (
            f"Audit of {counted(self.calls, 'call')} in {counted(len(self.nodes), 'node')}, "
            f"{counted(self.elements, 'element')}: TensorFlow's rules against CANN's."
        )

    def _ending(self, full: bool) -> list[str]:
        nodes = [omission for omission in self.not_examined if omission.name is not None]
        shown, more = screen.first(nodes, TEXT_ROWS - 1, full)
        title = [f"not examined, in {counted(len(nodes), 'node')}:"] if nodes else []
        room = max(_OTHER_OPS_SHOWN - len(self.remarks()), 1)
        others = neighbours.lines(dict.fromkeys(self.other_ops), None if full else room)
        omitted = [*title, *(f"  {one}" for one in shown), *more]
        lines = [*omitted, " ".join(self._limits()), *self.remarks(), super().verdict, *others]
        return list(filter(None, lines))

    def _blocks(self, full: bool) -> list[screen.Block]:
        lines, sections = [self._summary()], self._sections()
        # A node takes up to four lines, and the rest of the report needs the screen too.
        room = min(
            TEXT_ROWS, max((_SCREEN_LINES - len(sections) - len(self._ending(full))) // 4, 1)
        )
        is_whole = True
        for title, pairs in sections.items():
            shown = pairs if full else pairs[: 0 if title.startswith(_NO_DIFFERENCE) else room]
            room, is_whole = room - len(shown), is_whole and len(shown) == len(pairs)
            lines.append(title)
            lines += [line for pair in shown for line in _node_lines(*pair, full)]
        if not is_whole:
            lines.append("--full lists every node.")
        return [*lines, *self._ending(full)]

    def _repr_html_(self) -> str:
        def table(pairs: list[tuple[Node, Finding]]) -> str:
            rows = [
                (n.name, n.dtype, n.calls, n.elements, f.elements, f.first or "") for n, f in pairs
            ]
            header = ["node", "type", "calls", "elements", "differ", "first example"]
            return screen.as_html(header, rows)

        parts = [f"<p>{html.escape(f'{self._summary()} Made on {self.route}.')}</p>"]
        for number, (title, pairs) in enumerate(self._sections().items()):
            shown = 0 if number else HTML_ROWS
            parts.append(f"<p><b>{title}</b></p>{table(pairs[:shown]) if shown else ''}")
            if pairs[shown:]:
                summary = f"{len(pairs) - shown:,} more" if shown else "the nodes"
                parts.append(
                    f"<details><summary>{summary}</summary>{table(pairs[shown:])}</details>"
                )
        return "\n".join([*parts, self._as_html([*self._ending(False)])])


def _time_of(pair: tuple[Node, Finding]) -> int:
    return pair[1].first.order if pair[1].first else 0


def _node_lines(node: Node, found: Finding, full: bool) -> list[str]:
    counts = (
        f"({node.op}, {node.dtype}): {counted(node.calls, 'call')}, "
        f"{found.elements:,} of {node.elements:,} elements differ"
    )
    lines = [f"  {node.name} {counts}"]
    if not full and len(lines[0]) > screen.WIDTH:
        lines = [f"  {screen.shortened(node.name, screen.WIDTH - 2)}", f"    {counts}"]
    return lines + (found.first.lines("    first in ", full) if found.first else [])
