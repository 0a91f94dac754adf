"""`samebits.auditing()`: an audit of a part of this process's work."""

from __future__ import annotations

import sys

from samebits import native, routes
from samebits.base import messages, settings
from samebits.base.errors import SamebitsError
from samebits.native import counters
from samebits.ops.enabling import enable
from samebits.tf import glue
from samebits.tf.adapters import BRIDGE, DEVICE
from samebits.tools.audit import listening, table
from samebits.tools.audit.findings import PORTED_REASON, AuditReport


class Audit:
    """A context manager. It sees the calls of all this process's threads."""

    def __init__(self, ops: native.OpNames | None = None, other_ops: bool = False) -> None:
        self._wanted, self._settings = ops, settings.read(other_ops=other_ops)
        self._listener: listening.Listener | None = None
        self._report: AuditReport | None = None

    def __enter__(self) -> Audit:
        if self._listener is not None or self._report is not None:
            raise SamebitsError(
                "This audit has already run. For another, call samebits.auditing() again."
            )
        if not routes.choose(self._settings).sees_tensors:
            raise SamebitsError(
                "An audit needs the tensors, and on the adapter route they never reach this "
                "process. Restart with SAMEBITS_BACKEND=sim."
            )
        wanted = [] if self._wanted is None else native.ops_named(self._wanted)
        if wanted and glue.taken_over():
            enable(glue.semantics(), ops=[*glue.taken_over(), *wanted])
        elif not glue.taken_over():
            enable(ops=wanted or None)
        self._before = counters.of_this_process().launches_by_rules()
        # The ops are noted now: one that is taken over within the block was not examined
        # throughout.
        self._ops = glue.taken_over()
        self._listener = listening.start(table.create(), self._settings.other_ops)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        assert self._listener is not None
        listening.stop(self._listener)
        after = counters.of_this_process().launches_by_rules()
        rules = [semantics for semantics in after if after[semantics] > self._before[semantics]]
        gaps = [f"the block ended with {kind.__name__}"] if kind else []
        if BRIDGE in sys.modules or DEVICE in sys.modules:
            gaps.append(PORTED_REASON)
        gaps += [gap for gap in messages.gaps if gap not in gaps]
        route = str(routes.started().info)
        shared, notes, self._listener = self._listener.table, self._listener.notes, None
        self._report = table.read(shared, route, self._ops, rules, gaps, notes, self._settings)

    @property
    def report(self) -> AuditReport:
        """What the block did. Raises SamebitsError until it has ended."""
        if self._report is None:
            raise SamebitsError("The audit is still going. Read its report after the `with` block.")
        return self._report

    def __repr__(self) -> str:
        return repr(self._report) if self._report else "An audit that has not ended."

    def _repr_html_(self) -> str | None:
        return self._report._repr_html_() if self._report else None
