"""What --audit, --record and --fail-on add to `samebits run`, in the launcher and the program."""

from __future__ import annotations

import contextlib
import shlex
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from samebits.audit import table
from samebits.audit.json_file import JsonFile
from samebits.audit.report import PORTED_REASON, Omission
from samebits.errors import SamebitsError
from samebits.routes.route import Route, RouteInfo
from samebits.runtime import child, counters, run_folder
from samebits.takeover import kernels

if TYPE_CHECKING:
    from samebits.launcher.supervisor import Supervisor
    from samebits.recordings.recorder import Recorder

# In the run's folder. The first is there if another installation's `samebits run` ran inside it,
# and the second if the program imported an adapter.
FOREIGN_RUN, _PORTED, _SAMPLES = "foreign-run", "ported", "samples"


class Request(NamedTuple):
    """The paths are absolute."""

    audit: bool = False
    audit_json: str | None = None
    fail_on: str | None = None
    accept: tuple[str, ...] = ()
    record: str | None = None
    record_limit_bytes: int = 0
    full: bool = False


class Auditing:
    """The launcher's side. It refuses what cannot work now, and not after hours of training."""

    def __init__(self, request: Request, route: Route) -> None:
        if not route.sees_tensors and (request.audit or request.record):
            raise SamebitsError(
                "--audit and --record need the tensors, and on the adapter route they never reach "
                "this process. Use the simulator, on a program that imports no adapter:\n"
                "  SAMEBITS_BACKEND=sim samebits " + " ".join(map(shlex.quote, sys.argv[1:]))
            )
        self._request = request
        self._recorder: Recorder | None = None
        self.helpers: list[int] = []
        if request.record:
            _prepare_for_recording(Path(request.record))
        self._json = JsonFile(Path(request.audit_json)) if request.audit_json else None

    def create(self, folder: Path) -> list[list[Any]]:
        """Returns what the program's processes attach to: a table's folder, and how to sample."""
        request, self._folder = self._request, folder
        if not (request.audit or request.record):
            return []
        self._table = table.create(folder)
        (folder / _SAMPLES).mkdir()
        samples = str(folder / _SAMPLES) if request.record else ""
        return [[str(folder), samples, request.record_limit_bytes]]

    def start(self) -> None:
        if self._request.record:
            from samebits.recordings.recorder import Recorder  # and with it NumPy

            self._recorder = Recorder(self._folder / _SAMPLES, Path(self._request.record))
            self.helpers.append(self._recorder.helper)

    def finish(
        self, running: Supervisor, route: RouteInfo, status: int, is_intact: bool
    ) -> tuple[list[str], int]:
        """The lines for the exit report, with the audit last, and the gate's status."""
        request, lines, gate = self._request, [], 0
        if request.audit:
            from samebits.audit import reading

            gaps = [Omission(None, None, why) for why in self._gaps(running, status, is_intact)]
            rules = counters.rules_that_ran()
            taken, accept = counters.taken_over(), list(request.accept)
            report = reading.from_table(self._table, str(route), taken, rules, gaps, accept)
            gate = report.exit_status(request.fail_on) if request.fail_on else 0
            try:  # before the recorder's last files, which the user may not want to wait for
                if self._json is not None:
                    self._json.write(report.as_dict())
            except OSError as error:
                lines.append(f"warning: cannot write {request.audit_json}: {error.strerror}")
                gate = gate or 2 * bool(request.fail_on)
            lines += report.text(request.full).split("\n")
        if self._recorder is not None:
            lines[:0] = self._recorder.finish(self._table, running.is_interrupted)
        return lines, gate

    def _gaps(self, running: Supervisor, status: int, is_intact: bool) -> list[str]:
        names = sorted(set(running.left_running(self.helpers).values()))
        gaps = {
            f"the program ended with {child.ending(status)}": status != 0,
            f"the program left processes running ({', '.join(names)})": bool(names),
            "something deleted the run's folder, so later processes were missed": not is_intact,
            "another installation's `samebits run` ran a part": (
                self._folder / FOREIGN_RUN
            ).exists(),
            PORTED_REASON: (self._folder / _PORTED).exists(),
        }
        return [why for why, holds in gaps.items() if holds]


def _prepare_for_recording(destination: Path) -> None:
    try:
        destination.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=destination).close()
    except OSError as error:
        raise SamebitsError(
            f"Cannot record into {destination}: {error.strerror}. Name a folder that you can write."
        ) from error


def note_an_adapter() -> None:
    folder = run_folder.current()
    with contextlib.suppress(OSError):
        for audited, *_ in run_folder.settings(folder)["audits"] if folder else []:
            (Path(audited) / _PORTED).touch()


def attach() -> None:
    """In each process of the program, once it has TensorFlow."""
    folder = run_folder.current()
    try:
        audits = run_folder.settings(folder)["audits"] if folder else []
        for audited, samples, limit_bytes in audits:
            table.attach(table.mapped(Path(audited)), samples, limit_bytes)
    except FileNotFoundError:  # The launcher will see that its folder has gone.
        return
    except OSError as error:
        raise SamebitsError(f"Cannot audit a process of this program: {error}") from error
    if audits:
        kernels.watch_other_kernels()
