"""An audit's findings, as text, as HTML and as JSON."""

from __future__ import annotations

import html
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from samebits.base import screen
from samebits.base.report import Omission, Report, status_of
from samebits.base.screen import counted
from samebits.base.terms import CAUSES, HIDDEN, SIGN_OF_ZERO, SUBNORMAL
from samebits.ops import neighbours
from samebits.tf.graphs import XLA_ADVICE
from samebits.tools.audit import advice, parts
from samebits.tools.audit.parts import GRAVE, Example, Finding, Hit, Node, WatchedOp

# The last three names are defined elsewhere. Programs of earlier releases import them from here.
__all__ = [
    "FORMAT",
    "PORTED_REASON",
    "VERSION",
    "XLA_REASON",
    "AuditReport",
    "Example",
    "Finding",
    "Node",
]

FORMAT, VERSION = "samebits-audit", 1
PORTED_REASON = "the program imports an adapter, which can send its graphs to CANN unseen"
_NO_DIFFERENCE = "no difference"
XLA_REASON = "XLA compiled it"
_OMISSIONS_SHOWN = 2
_SCREEN_LINES = 22  # of 24, less the launcher's own two


@dataclass(repr=False)
class AuditReport(Report):
    """Where CANN's rules would have differed from TensorFlow's in a run.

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
    watched_ops: list[WatchedOp] | None = None  # None without --other-ops
    has_float32_convolutions: bool = False
    checks_for_overflow: bool = False  # whether those graphs hold IsFinite, as loss scaling does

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
        ours = [f"{node.name}: {cause}" for cause in CAUSES for node, _ in self._with(cause)]
        return ours + [f"{hit.name}: CANN's {hit.op} differs here" for hit in self._hits()]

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
        return any(cause != SIGN_OF_ZERO for cause in self.causes) or bool(self._hits())

    @property
    def complete(self) -> bool:
        """Whether everything was examined, but for nodes that are accepted."""
        return not status_of(self.calls, self._unaccepted(self.omissions), ())

    @property
    def accepted(self) -> dict[str, int]:
        """How many findings, and how many unexamined nodes, `accept` covers."""
        findings = sum(len(node.findings) for node in self.nodes if self._accepts(node.name))
        findings += sum(self._accepts(hit.name) for hit in self._hits())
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
        findings = [*causes, *self._unaccepted(self._hits())]
        return status_of(self.calls, self._unaccepted(self.omissions), findings)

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
        if not self.other_nodes:  # as when all calls were eager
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
        pairs = [pair for cause in GRAVE for pair in self._with(cause)]
        lesser = (pair for cause in CAUSES for pair in self._with(cause))
        return min(pairs, key=_time_of) if pairs else next(lesser, None)

    def _own_keys(self) -> dict[str, Any]:
        """`--audit-json` writes them. docs/reference/formats.md lists them."""
        totals = ("changes_training", "calls", "elements", "causes", "accepted")
        summary = {name: getattr(self, name) for name in totals}
        return {"format": FORMAT, "version": VERSION, **summary, **asdict(self)}

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> AuditReport:
        unknown = {
            "name": None,
            "op": None,
            "reason": "the older samebits that wrote this file did not note what it missed",
        }
        return parts.built(AuditReport, {"not_examined": [unknown], **stored})

    def _hits(self) -> list[Hit]:
        return [hit for watched in self.watched_ops or () for hit in watched.hits]

    def _accepts(self, name: str | None) -> bool:
        # An eager call's name has brackets, which a glob would take for a set of characters.
        return name is not None and any(name == p or fnmatchcase(name, p) for p in self.accept)

    def _unaccepted(self, named: list[Any]) -> list[Any]:
        return [one for one in named if not self._accepts(one.name)]

    def _verdicts(self) -> tuple[str, str, str]:
        causes, pointer = self.causes, "Run `samebits compare` to see if they do"
        if any(cause in causes for cause in GRAVE):
            different = f"CANN's rules can change training. {pointer}"
        elif self._hits():
            hit = screen.listed(dict.fromkeys(hit.op for hit in self._hits()))
            return "", f"Verdict: by its source, CANN's {hit} can change training on this data.", ""
        elif SUBNORMAL in causes:
            different = f"CANN's rules can change training, by tiny values. {pointer}"
        elif self.omissions:
            different = "what was examined differs in the sign of zero"
        else:
            different = "CANN's rules change only the sign of zero, which seldom changes training"
            different += self.proviso
        start = f"Verdict: in {self.coverage},"
        return (
            f"{start} CANN's rules would give the same bits in this run{self.proviso}.",
            f"{start} {different}.",
            f"{start} cannot tell. Nothing differs in the part that was examined."
            if self.calls
            else "Verdict: nothing to judge, because no call reached samebits. Check that the "
            "program runs these ops, and not under XLA.",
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

    def how_it_began(self, full: bool = False, groups: int = 1) -> list[str]:
        """The gravest cause, told once for each place where it began, however far it spread."""
        cause = next((cause for cause in self.causes if cause in advice.CAUSES), None)
        if cause is None:
            return []
        pairs = sorted(self._with(cause), key=lambda pair: self._accepts(pair[0].name))
        beginnings: dict[object, tuple[Node, Finding]] = {}
        for node, found in pairs:
            maker = parts.maker_of(found)
            if maker is not None or not beginnings:
                beginnings.setdefault(
                    maker and (maker.what, str(maker.source or maker.name)), (node, found)
                )
        shown, more = screen.first(list(beginnings.values()), groups, full)
        lines = [line for pair in shown for line in parts.lines_of(*pair, full, pair is shown[0])]
        maker = parts.maker_of(shown[0][1])
        if maker is None and cause == HIDDEN and self._looks_like_loss_scaling():
            return [*lines, *more, f"  {advice.LOSS_SCALING}"]
        what_happens, fix = advice.CAUSES[cause]
        if maker is not None:
            fix = advice.NAN_MAKERS.get(maker.gradient_of or "") or advice.NAN_MAKERS.get(
                maker.op, fix
            )
        return [
            *lines,
            *more,
            f"  {what_happens}",
            f"  To fix the model: {fix}.",
            f"  {advice.KEEP}",
        ]

    def _looks_like_loss_scaling(self) -> bool:
        return self.checks_for_overflow and all(n.dtype == "float16" for n, _ in self._with(HIDDEN))

    def _of_our_ops(self, full: bool, groups: int) -> list[str]:
        lines, beginning = [], self.how_it_began(full, groups)
        for cause, elements in self.causes.items():
            pairs = self._with(cause)
            title = f"{cause}, in {counted(len(pairs), 'node')}: {counted(elements, 'element')}"
            title += ". --full lists them." if beginning and pairs[1:] and not full else ""
            lines += [title, *beginning] if beginning else [f"{title}. {advice.IN_SHORT[cause]}"]
            lines += ["  Every node:"] if full and beginning else []
            if full or (len(self.causes) == 1 and not beginning):
                shown = pairs if full else pairs[:1]
                lines += [line for pair in shown for line in parts.lines_of(*pair, full, True)]
            beginning = []
        same = [node for node in self.nodes if not node.findings]
        if same and (full or not self.causes):
            lines.append(f"{_NO_DIFFERENCE}, in {counted(len(same), 'node')}")
            lines += [f"  {node.name}{parts.at(node)}" for node in same if full]
        return lines

    def _of_other_ops(self, full: bool, hits_shown: int) -> list[str]:
        if self.watched_ops is None:
            if full:
                return neighbours.lines(dict.fromkeys(self.other_ops), None)
            others = counted(len(self.other_ops), "other op")
            return [
                f"CANN computes {others} here differently. To try them on your data: --other-ops."
            ] * bool(self.other_ops)
        rows = {row.op: row for row in neighbours.NEIGHBOURS}
        lines = ["Other ops, with CANN's side read from its source:"]
        shown, more = screen.first(self._hits(), hits_shown, full)
        for hit in shown:
            inputs = ", ".join(f"{key} {parts.number(value)}" for key, value in hit.inputs.items())
            start = (
                hit.op if hit.what == hit.op else f"{hit.op}, in {hit.what}{parts.at(hit) and ','}"
            )
            lines += parts.with_code(f"  {start}{parts.at(hit)}", hit, full)
            lines.append(parts.fitted(f"    {hit.name} at {hit.index}: {inputs}", full))
            lines += [f"    CANN {rows[hit.op].how}"] if hit.op in rows else []
        clean = [one for one in self.watched_ops if one.calls and not one.calls_hit]
        calls = counted(sum(one.calls for one in clean), "call")
        if clean:
            more.append(
                f"  {calls} of {screen.listed(one.op for one in clean)} met no known condition."
            )
        unwatched = [op for op in self.other_ops if op in rows and not rows[op].condition]
        more += (
            [f"  Not watched, for lack of a condition to test: {screen.listed(unwatched)}."]
            if unwatched
            else []
        )
        return (
            lines + more if shown or more else ["No other op that CANN computes differently ran."]
        )

    def _lines(self, full: bool, detail: int) -> list[str]:
        nodes = [omission for omission in self.not_examined if omission.name is not None]
        shown, more = screen.first(nodes, min(detail, _OMISSIONS_SHOWN), full)
        lines = [
            f"Audit of {counted(self.calls, 'call')} in {counted(len(self.nodes), 'node')}, "
            f"{counted(self.elements, 'element')}: TensorFlow's rules against CANN's.",
            *self._of_our_ops(full, detail),
            f"not examined, in {counted(len(nodes), 'node')}:" if nodes else "",
            *(f"  {one}" for one in shown),
            *more,
            XLA_ADVICE if any(one.reason == XLA_REASON for one in nodes) else "",
            *self._of_other_ops(full, detail),
            *self.remarks(),
            neighbours.HF32 if self.has_float32_convolutions else "",
            " ".join(self._limits()),
            super().verdict,
        ]
        return list(filter(None, lines))

    def _blocks(self, full: bool) -> list[screen.Block]:
        """With as much detail as fits one screen."""
        for detail in (3, 2, 1):
            lines = self._lines(full, detail)
            if full or sum(len(screen.wrapped(line)) for line in lines) <= _SCREEN_LINES:
                break
        return [*lines]

    def _repr_html_(self) -> str:
        everything = html.escape(f"Made on {self.route}.\n{self.text(full=True)}")
        details = f"<details><summary>Every node</summary><pre>{everything}</pre></details>"
        return f"{super()._repr_html_()}\n{details}"


def _time_of(pair: tuple[Node, Finding]) -> int:
    return pair[1].first.order if pair[1].first else 0
