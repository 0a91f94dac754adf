"""What `samebits compare` found."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from typing import Any

from samebits.base import screen
from samebits.base.child import ending
from samebits.base.report import CANNOT_TELL, DIFFERENT, Omission, Report
from samebits.base.screen import counted
from samebits.base.terms import OWNERS
from samebits.tools.audit import text as audit_text
from samebits.tools.compare.outcome import Run
from samebits.tools.compare.text import LineDifference
from samebits.tools.compare.variables import VariableDifference

_VARIABLES_SHOWN, _GAPS_SHOWN, _ERROR_LINES, _ERROR_LENGTH = 2, 3, 5, 350
_OUTPUTS_SHOWN = 2
_USUAL_CAUSES = (
    "Usual causes: it uses os.urandom, the number of its process, the times of its files or the "
    "state of the machine; it "
    "reads data in several threads or processes; it has several inter-op threads, or the "
    "variables of TensorFlow 1 without enable_resource_variables(). TensorFlow's own .meta files, "
    "fingerprint.pb and profiles vary too."
)
_STOPPED = (
    "Verdict: cannot tell, because another run could change what the first one left. If the "
    "program only fetched its data, compare again. If it is safe to repeat what it does with a "
    "server or another program, add --repeat-anyway."
)


@dataclass
class OutputDifference:
    """In a stream that the program printed to, or in a file that it wrote."""

    name: str
    line: LineDifference | None = None
    doubt: str = ""  # why it may not matter

    def lines(self, sides: tuple[str, str], full: bool) -> list[str]:
        name = self.name if full else screen.shortened(self.name, 60)
        if self.line is None:
            return [f"Different: {name}"]
        texts = ["(no such line)" if text is None else text for text in self.line.texts]
        # Two long lines are shown from shortly before the place where they part.
        alike = os.path.commonprefix(texts)  # noqa: RUF071
        start = max(len(alike) - 40, 0)
        shown = texts if full else [("..." * bool(start) + text[start:])[:64] for text in texts]
        title = f"Different: {name}, from line {self.line.number:,}"
        return [title, *(f"  {side}: {text}" for side, text in zip(sides, shown))]


@dataclass
class Differences:
    """Between two runs."""

    statuses: list[int]
    variable_count: int  # of all, whether they differ or not
    variables: list[VariableDifference]  # gravest first
    line: LineDifference | None  # of standard output
    output_has_signs_of_zero: bool
    other_nodes_ran: bool = False
    outputs: list[OutputDifference] = field(default_factory=list)
    file_count: int = 0  # of all that the program wrote

    @property
    def changed(self) -> list[VariableDifference]:
        return [variable for variable in self.variables if variable.elements]

    @property
    def parts(self) -> list[str]:
        """The parts of the outcome that differ in more than the sign of a zero."""
        parts = [f"the variable {variable.name}" for variable in self.changed]
        parts += [output.name for output in self.outputs]
        if self.statuses[0] != self.statuses[1]:
            parts.append("the exit status")
        if self.other_nodes_ran:
            parts.append("the nodes that ran")
        return parts

    @property
    def count(self) -> int:
        return len(self.parts)

    def blocks(self, sides: tuple[str, str], full: bool) -> list[screen.Block]:
        blocks: list[screen.Block] = []
        if self.statuses[0] != self.statuses[1]:
            ends = (f"{ending(status)} {side}" for status, side in zip(self.statuses, sides))
            blocks.append(f"The program ends with {', and with '.join(ends)}.")
        if self.other_nodes_ran:
            blocks.append("The two made different calls.")
        blocks += (
            self._of_variables(sides, full) if self.variable_count else ["It has no variables."]
        )
        shown, more = screen.first(self.outputs, 1 if self.changed else _OUTPUTS_SHOWN, full)
        return [*blocks, *(line for output in shown for line in output.lines(sides, full)), *more]

    def _of_variables(self, sides: tuple[str, str], full: bool) -> list[screen.Block]:
        changed, every = self.changed, counted(self.variable_count, "variable")
        if not changed:
            zeros = sum(variable.signs_of_zero for variable in self.variables)
            but = f", but for the sign of {counted(zeros, 'zero')}" if zeros else ""
            return [f"The last values of {every} have the same bits{but}."]
        elements = counted(sum(variable.elements for variable in changed), "element")
        blocks: list[screen.Block] = [
            f"{len(changed):,} of {every} end differently, in {elements}."
        ]
        for index, side in enumerate(sides):
            counts = [v.not_finite[index] for v in changed if v.not_finite[index]]
            if counts:
                where = f"{counted(sum(counts), 'element')} of {counted(len(counts), 'variable')}"
                blocks.append(f"NaN or infinite only {side}: {where}.")
        shown, more = screen.first(changed, _VARIABLES_SHOWN, full)
        rows = [
            (v.name, v.elements, v.size, sum(v.not_finite), v.remark or _number(v.largest))
            for v in shown
        ]
        header = ("variable", "differ", "of", "NaN or inf", "largest change")
        return [*blocks, screen.Table(header, rows), *more]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


@dataclass(repr=False)
class CompareReport(Report):
    """True if the outcome is the same, or differs only in the sign of zeros."""

    unit = "calls"

    # Under today's rules, under CANN's, and the controls, as far as they were needed. Each has
    # `semantics`, `status`, `output`, `errors` and `audit`.
    runs: list[Run]
    differences: Differences | None  # of the first two runs
    control: Differences | None  # of the first and the third
    not_examined: list[str]
    # Outputs that differ between any two runs, and that the verdict does not need.
    set_aside: list[str] = field(default_factory=list)
    was_stopped: bool = False  # whether a run that was needed could have cost the user a file
    folder: str | None = None  # for which {run} stood

    @property
    def repeats(self) -> bool | None:
        """None if no control was needed."""
        return None if self.control is None else not self.control.count

    @property
    def examined(self) -> int:
        return self.runs[0].audit.calls

    @property
    def omissions(self) -> list[Omission]:
        reasons = ["the program does not repeat itself"] if self.repeats is False else []
        return [Omission.because(reason) for reason in reasons + self.not_examined]

    @property
    def findings(self) -> list[str]:
        """A difference counts only if the control has shown that the rules caused it."""
        return self.differences.parts if self.repeats and self.differences else []

    def _verdicts(self) -> tuple[str, str, str]:
        audit = self.runs[0].audit
        start = f"Verdict: for {audit_text.coverage(audit)},"
        verdicts = (
            f"{start} the outcome is the same under both rule sets{audit_text.proviso(audit)}.",
            f"{start} CANN's rules CHANGE the outcome. A control run confirms it. Fix "
            f"the model, or keep today's behaviour on the 950 with `{audit_text.command(audit)}`.",
            "Verdict: cannot tell, because the program does not repeat itself. Remove the cause, "
            "and compare again."
            if self.repeats is False
            else _STOPPED
            if self.was_stopped
            else "Verdict: cannot tell, because a part of the program was not examined. Remove the "
            "cause above, and compare again.",
        )
        ending = audit_text.on_tensorflow(audit.tensorflow)
        return verdicts[0] + ending, verdicts[1] + ending, verdicts[2] + ending

    def _own_keys(self) -> dict[str, Any]:
        audit = self.runs[0].audit
        node, found = audit.earliest() or (None, None)
        return {
            "repeats": self.repeats,
            "not_examined": self.not_examined,
            **{key: getattr(self, key) for key in ("set_aside", "was_stopped", "folder")},
            "coverage": audit_text.coverage(audit),
            "route": audit.route,
            **{key: getattr(audit, key) for key in ("ops", "not_chosen", "caveats", "tensorflow")},
            "runs": [{"semantics": run.semantics, "status": run.status} for run in self.runs],
            "differences": self.differences and asdict(self.differences),
            "control": self.control and asdict(self.control),
            "causes": audit.causes,
            "first_difference": node and found and {"node": node.name, **asdict(found)},
        }

    def _origin(self, full: bool) -> list[str]:
        audit = self.runs[0].audit
        node, found = audit.earliest() or (None, None)
        if node is None or found is None:
            return []
        name = node.name if full else screen.shortened(node.name, screen.WIDTH - 2)
        lines = audit_text.how_it_began(audit, full) or [f"  {name}"]
        return [f"Where the audit first saw it ({next(iter(audit.causes))}):", *lines]

    def _of_the_rest(self, differences: Differences, full: bool) -> list[str]:
        but = ", but for signs of zero" if differences.output_has_signs_of_zero else ""
        files = f", and in {counted(differences.file_count, 'file')}" * bool(differences.file_count)
        start = "Where they repeat, the" if self.set_aside else "The"
        lines = [f"{start} results are the same in what it printed{files}{but}."]
        if self.set_aside:
            shown, more = screen.first(self.set_aside, _OUTPUTS_SHOWN, full)
            lines.append(
                "These vary in every run. They were set aside, as only signs of zero differed:"
            )
            lines += [f"  {name if full else screen.shortened(name, 80)}" for name in shown] + more
        return lines

    def _failure(self, full: bool) -> list[str]:
        run = next((run for run in self.runs if run.status), None)
        lines = run.errors.splitlines() if run else []
        if not run or not lines:
            return []
        shown = lines if full else [line[:_ERROR_LENGTH] for line in lines[-_ERROR_LINES:]]
        return [
            f"Under {OWNERS[run.semantics]} rules, the program failed with:",
            *(f"  {s}" for s in shown),
        ]

    def _blocks(self, full: bool) -> list[screen.Block]:
        audit = self.runs[0].audit
        blocks: list[screen.Block] = [f"{counted(len(self.runs), 'run')} on {audit.route}."]
        if self.control and not self.repeats:
            blocks.append("Two runs under the same rules differ.")
            blocks += [
                *self.control.blocks(("the first time", "the second time"), full),
                _USUAL_CAUSES,
            ]
        elif self.differences:
            sides = f"under {audit.baseline_owners} rules", "under CANN's"
            blocks += self.differences.blocks(sides, full)
            if self.status == DIFFERENT:
                blocks += self._origin(full)
            else:
                blocks += self._of_the_rest(self.differences, full) if self.ok else []
                causes = (f"{cause} ({count:,})" for cause, count in audit.causes.items())
                blocks.append(f"On the way, the rule sets differed in: {', '.join(causes)}.")
        elif audit.calls and not audit.causes:
            blocks.append(f"Both rule sets give the same bits in {counted(audit.calls, 'call')}.")
        if self.status == CANNOT_TELL:
            blocks += self._failure(full)
        if self.not_examined and self.status != DIFFERENT:
            shown, more = screen.first(self.not_examined, _GAPS_SHOWN, full)
            blocks += [
                "Stopped:" if self.was_stopped else "Not examined:",
                *(f"  {gap}" for gap in shown),
                *more,
            ]
        return [*blocks, *audit_text.remarks(audit), self.verdict]
