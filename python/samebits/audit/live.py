"""`samebits.auditing()`: an audit of a part of this process's work."""

from __future__ import annotations

import sys

from samebits import routes
from samebits.audit import reading, table
from samebits.audit.report import PORTED_REASON, AuditReport, Omission
from samebits.errors import SamebitsError
from samebits.ops.enabling import enable
from samebits.routes.adapter.installation import BRIDGE, DEVICE
from samebits.runtime import counters
from samebits.runtime.semantics import RULE_SETS
from samebits.takeover import kernels


def _launches_by_rules() -> list[int]:
    return [sum(counters.read(column).values()) for column in range(len(RULE_SETS))]


class Audit:
    """A context manager. It sees the calls of all this process's threads."""

    def __init__(self) -> None:
        self._table: table.Table | None = None
        self._report: AuditReport | None = None

    def __enter__(self) -> Audit:
        if self._table is not None:
            raise SamebitsError("This audit has been used. Call samebits.auditing() again.")
        if not routes.choose().sees_tensors:
            raise SamebitsError(
                "An audit needs the tensors, and on the adapter route they never reach this "
                "process. Restart with SAMEBITS_BACKEND=sim."
            )
        if not kernels.taken_over():
            enable()
        kernels.watch_other_kernels()
        self._table, self._before = table.private(), _launches_by_rules()
        self._ops = kernels.taken_over()  # One that the block adds is not examined throughout.
        table.attach(self._table)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        assert self._table is not None
        table.detach(self._table)
        counts = zip(RULE_SETS, self._before, _launches_by_rules())
        rules = {semantics for semantics, before, after in counts if after > before}
        gaps = [Omission(None, None, f"the block ended with {kind.__name__}")] if kind else []
        if BRIDGE in sys.modules or DEVICE in sys.modules:
            gaps.append(Omission(None, None, PORTED_REASON))
        route = str(routes.started().info)
        self._report = reading.from_table(self._table, route, self._ops, rules, gaps, [])

    @property
    def report(self) -> AuditReport:
        """What the block did. Raises SamebitsError until it has ended."""
        if self._report is None:
            raise SamebitsError("The report is there once the `with` block has ended.")
        return self._report

    def __repr__(self) -> str:
        return repr(self._report) if self._report else "An audit that has not ended."

    def _repr_html_(self) -> str | None:
        return self._report._repr_html_() if self._report else None
