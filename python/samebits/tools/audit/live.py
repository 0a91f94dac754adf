"""`samebits.auditing()`: an audit of a part of this process's work."""

from __future__ import annotations

import os
import sys

from samebits import native, routes
from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.native import counters
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.ops.enabling import enable
from samebits.tf import glue
from samebits.tf.adapters import BRIDGE, DEVICE
from samebits.tools.audit import listening, reading
from samebits.tools.audit.children import Children
from samebits.tools.audit.findings import PORTED_REASON
from samebits.tools.audit.report import AuditReport


def require_tensors(settings: Settings) -> None:
    if not routes.choose(settings).sees_tensors:
        raise SamebitsError(
            "An audit needs the tensors, and on the adapter route they never reach this "
            "process. Restart with SAMEBITS_BACKEND=sim."
        )


class Audit:
    """A context manager. It sees the calls of all this process's threads, and of its children."""

    def __init__(self, settings: Settings, ops: native.OpNames | None) -> None:
        self._settings, self._wanted = settings, ops
        self._folder: RunFolder | None = None
        self._report: AuditReport | None = None

    def __enter__(self) -> Audit:
        if self._folder is not None or self._report is not None:
            raise SamebitsError(
                "This audit has already run. For another, call samebits.auditing() again."
            )
        require_tensors(self._settings)
        named = [] if self._wanted is None else native.ops_named(self._wanted)
        if named:
            enable(glue.semantics() or None, ops=[*glue.chosen(), *named])
        elif not glue.chosen():
            enable()
        ops = native.in_order([*glue.taken_over(), *(named or native.audited_ops(self._settings))])
        self._folder, self._process = RunFolder.create(), os.getpid()
        # The ops are noted now: one that is taken over within the block was not examined
        # throughout.
        self._folder.add(Started(ops, glue.semantics(), str(routes.started().info)))
        self._folder.counts.add_launches(counters.of_this_process(), -1)
        listening.prepare(self._folder.table, self._settings.other_ops)
        listening.start(self._folder.path, self._folder.table)
        self._children = Children(self._folder)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        assert self._folder is not None
        folder, self._folder = self._folder, None
        is_free = listening.stop(folder.path, folder.table)
        if os.getpid() != self._process:  # A forked child leaves the report to its parent.
            return
        self._children.release()
        folder.counts.add_launches(counters.of_this_process())
        is_ported = BRIDGE in sys.modules or DEVICE in sys.modules
        for reason in [PORTED_REASON] * is_ported + messages.gaps:
            folder.add(messages.Gap(reason))
        folder.add(Ended(0, f"the block ended with {kind.__name__}" if kind else ""))
        self._report = reading.audit_of(folder)
        folder.delete()
        if is_free:
            folder.close()

    @property
    def report(self) -> AuditReport:
        """What the block did. Raises SamebitsError until it has ended."""
        if self._report is None:
            raise SamebitsError("The audit is still going. Read its report after the `with` block.")
        return self._report

    def __bool__(self) -> bool:
        return bool(self.report)

    def __repr__(self) -> str:
        return "An audit that has not ended." if self._report is None else repr(self._report)

    def _repr_html_(self) -> str | None:
        return None if self._report is None else self._report._repr_html_()
