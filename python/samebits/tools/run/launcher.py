"""Starts the real interpreter with our hook, waits for it, and reports."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from samebits import native, ops, routes
from samebits.base import child, messages, screen
from samebits.base.errors import SamebitsError
from samebits.base.report import CANNOT_TELL
from samebits.base.settings import PACKAGE, Settings, for_the_program
from samebits.base.terms import CANN
from samebits.native import counters
from samebits.routes.route import RouteInfo
from samebits.tf import graphs, installed
from samebits.tools.audit import table
from samebits.tools.audit.json_file import JsonFile
from samebits.tools.run import last_values, lookout, supervisor

_TABLE = "audit"


def run(settings: Settings, program: list[str]) -> NoReturn:
    """`program` is what would follow `python`. What cannot work is refused before it starts."""
    supervisor.reserve_standard_descriptors()
    route = routes.choose(settings)
    if not route.sees_tensors and (settings.audit or settings.record):
        raise SamebitsError(
            "--audit and --record need the tensors, and on the adapter route they never reach "
            "this process. Use the simulator, on a program that imports no adapter:\n"
            "  SAMEBITS_BACKEND=sim samebits " + " ".join(map(shlex.quote, sys.argv[1:]))
        )
    if settings.record:
        _prepare_for_recording(Path(settings.record))
    json_file = JsonFile(Path(settings.audit_json)) if settings.audit_json else None
    installed.require_tensorflow()
    native.chosen_ops(settings)  # refuses a bad name now, and builds the kernels if need be
    _Run(settings, route.prepare(), json_file).of(program)


class _Run:
    """Its processes share a private folder, with the tables that they count in."""

    def __init__(self, settings: Settings, info: RouteInfo, json_file: JsonFile | None) -> None:
        self._info, self._json_file, self._folder = info, json_file, ""
        # This run may be a part of another one, whose counts and audit must then see its calls.
        self._outer_folder = settings.run_folder
        if settings.run_folder and settings.launcher_package != str(PACKAGE):
            # The outer run is of another install, whose tables may have another layout, so we leave
            # them alone. Its audit will report this program as a child that it missed.
            self._outer_folder, settings = "", settings._replace(audits=())
        try:
            self._folder = os.path.abspath(tempfile.mkdtemp(prefix="samebits-run-"))
            folder, audits = Path(self._folder), list(settings.audits)
            self._counts = counters.Counters(folder, create=True)
            self._inbox = messages.Inbox(folder)
            if settings.audit or settings.record:
                self._table, self._samples = table.create(folder / _TABLE), folder / "samples"
                self._samples.mkdir()
                samples = str(self._samples) if settings.record else ""
                limit_bytes = int(settings.record_limit * 1e6)
                audits.insert(0, [str(folder / _TABLE), settings.other_ops, samples, limit_bytes])
        except OSError as error:
            self._clean_up()
            raise SamebitsError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error
        self._settings = settings._replace(
            run_folder=self._folder, launcher_package=str(PACKAGE), audits=audits
        )
        self._route = routes.choose(self._settings)

    def of(self, program: list[str]) -> NoReturn:
        settings, recorder = self._settings, None
        command = [sys.executable, *program]
        running = supervisor.Supervisor(command, for_the_program(settings), self._folder)
        self._inbox.start(running.kill_soon)
        if settings.audit:
            lookout.start(Path(self._folder) / _TABLE)
        if settings.record:
            from samebits.tools.run.recorder import Recorder  # and with it NumPy and its threads

            recorder = Recorder(settings, self._samples)
        helpers = [recorder.helper] if recorder else []

        status = running.wait()
        left_running = running.left_running(helpers) if settings.audit else {}
        self._inbox.close()
        if self._inbox.must_stop:
            status = CANNOT_TELL
            for process in running.left_running(helpers):
                with contextlib.suppress(OSError):
                    os.kill(process, signal.SIGKILL)

        lines = self._what_ran()
        # The audit's JSON is written first, because the user may interrupt the recorder as it
        # finishes.
        audit_lines, gate = self._audit(status, left_running) if settings.audit else ([], 0)
        lines += recorder.finish(self._table, running.is_interrupted) if recorder else []
        lines += audit_lines + self._route.last_words()
        messages.show("\nsamebits: ".join(map(screen.printable, lines)))
        if self._outer_folder:
            with contextlib.suppress(OSError):
                counters.Counters(Path(self._outer_folder)).add_all(self._counts)
        self._clean_up()
        running.exit(status or gate)

    def _clean_up(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _what_ran(self) -> list[str]:
        counts, settings = self._counts, self._settings
        # The rules that ran may not be those of the flag: the program can call enable(), or pass
        # `semantics` to our ops.
        rules = self._route.rules_that_ran(counts)
        totals, *remarks = self._route.exit_report(counts)
        compiled = counts.read(counters.COMPILED_BY_XLA)
        if not settings.audit:  # An audit's report has this already.
            remarks += [f"warning: {graphs.xla_warning(op)}" for op in compiled if compiled[op]]
        if not self._inbox.path.exists():
            remarks = [
                "warning: something deleted this run's folder, so these counts may be too low."
            ]
        elif not any(counts.read(counters.TAKEOVERS).values()):
            remarks = [
                "no kernel was launched: samebits never took over a TensorFlow in this program. "
                "Check that it imports TensorFlow."
            ]
        if CANN in rules and not settings.audit:  # An audit's report has this already.
            remarks += ops.caveats(counts.taken_over(settings))
        return [
            f"{self._info}, {' and '.join(rules or [settings.semantics])} rules",
            totals,
            *remarks,
        ]

    def _audit(self, status: int, left_running: dict[int, str]) -> tuple[list[str], int]:
        """The lines of its report, and the gate's status."""
        settings, gaps = self._settings, []
        if status != 0:
            gaps.append(f"the program ended with {child.ending(status)}")
        if left_running:
            names = ", ".join(sorted(set(left_running.values())))
            gaps.append(f"the program left processes running ({names})")
        if not self._inbox.path.exists():
            gaps.append("something deleted the run's folder, so later processes were missed")
        report = table.read(
            self._table,
            str(self._info),
            self._counts.taken_over(settings),
            self._route.rules_that_ran(self._counts),
            gaps + messages.gaps,
            self._inbox.notes,
            settings,
        )
        if settings.outcome_folder:
            with contextlib.suppress(OSError):
                path = Path(settings.outcome_folder) / last_values.FIRST_DIFFERENCE
                path.write_text(str(self._table.first_difference_time))
        lines = report.text(settings.full).split("\n")
        gate = report.exit_status(settings.fail_on) if settings.fail_on else 0
        try:
            if self._json_file is not None:
                self._json_file.write(report.as_dict())
        except OSError as error:
            lines.insert(0, f"warning: cannot write {settings.audit_json}: {error.strerror}")
            gate = gate or (CANNOT_TELL if settings.fail_on else 0)
        return lines, gate


def _prepare_for_recording(destination: Path) -> None:
    try:
        destination.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=destination).close()
    except OSError as error:
        raise SamebitsError(
            f"Cannot record into {destination}: {error.strerror}. Name a folder that you can write."
        ) from error
