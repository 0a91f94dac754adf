"""An audit as users hold it: its findings, its gate and its text, as one report."""

from __future__ import annotations

import html
from dataclasses import asdict
from typing import Any

from samebits.base import screen
from samebits.base.report import Report
from samebits.base.terms import CAUSES
from samebits.tools.audit import gate, parts, text
from samebits.tools.audit.findings import Findings

FORMAT, VERSION = "samebits-audit", 1


class AuditReport(Findings, Report):
    """Where CANN's rules would have differed from TensorFlow's, or XLA's, in a run.

    `ok` is strict: it takes no notice of `accept`, and minds the sign of a zero. `exit_status` is
    the gate, and an audit is true if that passes at "training".
    """

    unit = "calls"

    @property
    def examined(self) -> int:
        return self.calls

    @property
    def findings(self) -> list[str]:
        ours = [f"{node.name}: {cause}" for cause in CAUSES for node, _ in self.with_cause(cause)]
        return ours + [f"{hit.name}: CANN's {hit.op} differs here" for hit in self.hits]

    @property
    def complete(self) -> bool:
        """Whether everything was examined, but for nodes that are accepted."""
        return gate.is_complete(self)

    @property
    def accepted(self) -> dict[str, int]:
        """How many findings, and how many unexamined nodes, `accept` covers."""
        return gate.accepted(self)

    def exit_status(self, fail_on: str) -> int:
        """The audit as a gate.

        Args:
            fail_on: "any" for every finding, or "training" for all but the sign of a zero, a
                difference below the smallest normal number, and an overflow that no variable took.

        Returns:
            1 for such a finding in a node that is not accepted, else 2 if incomplete, else 0.

        Raises:
            ValueError: There is no such level.
        """
        return gate.exit_status(self, fail_on)

    def __bool__(self) -> bool:
        return self.exit_status("training") == 0

    @property
    def verdict(self) -> str:
        return " ".join([super().verdict, *text.limits(self), *text.caveats(self)])

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> AuditReport:
        reason = "the older samebits that wrote this file did not note what it missed"
        unknown = {"name": None, "op": None, "reason": reason}
        return parts.built(AuditReport, {"not_examined": [unknown], **stored})

    def _own_keys(self) -> dict[str, Any]:
        """`--audit-json` writes them. docs/reference/formats.md lists them."""
        totals = ("changes_training", "calls", "elements", "causes", "accepted")
        summary = {name: getattr(self, name) for name in totals}
        return {"format": FORMAT, "version": VERSION, **summary, **asdict(self)}

    def _verdicts(self) -> tuple[str, str, str]:
        return text.verdicts(self)

    def _blocks(self, full: bool) -> list[screen.Block]:
        return [*text.one_screen(self, super().verdict, full)]

    def _repr_html_(self) -> str:
        everything = html.escape(f"Made on {self.route}.\n{self.text(full=True)}")
        details = f"<details><summary>Every node</summary><pre>{everything}</pre></details>"
        return f"{super()._repr_html_()}\n{details}"
