"""`samebits.auditing()`: an audit of a part of this process's work."""

from __future__ import annotations

import fcntl
import os
import sys
from pathlib import Path

from samebits import native, routes
from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.native import counters
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.ops.enabling import enable
from samebits.tf import glue, graphs, lines
from samebits.tf.adapters import BRIDGE, DEVICE
from samebits.tools.audit import listening, reading
from samebits.tools.audit.findings import PORTED_REASON
from samebits.tools.audit.report import AuditReport


class Audit:
    """A context manager. It sees the calls of all this process's threads."""

    def __init__(self, settings: Settings, ops: native.OpNames | None) -> None:
        self._settings, self._wanted = settings, ops
        self._folder: RunFolder | None = None
        self._report: AuditReport | None = None

    def __enter__(self) -> Audit:
        if self._folder is not None or self._report is not None:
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
        self._folder, self._process = RunFolder.create(), os.getpid()
        # The ops are noted now: one that is taken over within the block was not examined
        # throughout.
        self._folder.add(Started(glue.taken_over(), glue.semantics(), str(routes.started().info)))
        self._folder.counts.add_launches(counters.of_this_process(), -1)
        listening.prepare(self._folder.table, self._settings.other_ops)
        listening.start(self._folder.path, self._folder.table)
        graphs.note_what_xla_compiled_before(lines.graphs(), glue.taken_over())
        # A forked child inherits this lock, and holds it until it ends.
        self._lock = os.open(self._folder.path, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        assert self._folder is not None
        folder, self._folder = self._folder, None
        is_free = listening.stop(folder.path, folder.table)
        if os.getpid() != self._process:  # A forked child leaves the report to its parent.
            return
        os.close(self._lock)
        if folder.log.is_whole and _is_locked(folder.path):
            folder.add(messages.Gap("the block left a forked process running"))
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


def _is_locked(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
