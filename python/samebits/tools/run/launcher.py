"""Starts the real interpreter with our hook, and has the run collected in its folder."""

from __future__ import annotations

import contextlib
import ctypes
import os
import shlex
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from samebits import native, routes
from samebits.base import child, screen
from samebits.base.errors import SamebitsError
from samebits.base.messages import Gap
from samebits.base.report import CANNOT_TELL
from samebits.base.settings import Settings, for_the_program
from samebits.native import counters
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.routes.route import RouteInfo
from samebits.tf import installed
from samebits.tools.audit import listening, lookout
from samebits.tools.audit.json_file import JsonFile
from samebits.tools.run import process, speaker, summary


def run(settings: Settings, program: list[str]) -> NoReturn:
    """`program` is what would follow `python`. What cannot work is refused before it starts."""
    process.reserve_standard_descriptors()
    if not routes.choose(settings).sees_tensors and (settings.audit or settings.record):
        raise SamebitsError(
            "--audit and --record need the tensors, and on the adapter route they never reach "
            "this process. Use the simulator, on a program that imports no adapter:\n"
            "  SAMEBITS_BACKEND=sim samebits " + " ".join(map(shlex.quote, sys.argv[1:]))
        )
    if settings.record:
        _prepare_for_recording(Path(settings.record))
    json_file = JsonFile(Path(settings.audit_json)) if settings.audit_json else None
    info, folder, recorder = _prepared(settings), RunFolder.create(), None
    running = _start(settings, info, folder, program, folder.path, {})
    if settings.record:
        from samebits.tools.run.recorder import Recorder  # and with it NumPy and its threads

        recorder = Recorder(settings, folder)
    status = _wait(settings, folder, running, [recorder.helper] if recorder else [])

    route = routes.choose(settings._replace(run_folder=str(folder.path)))
    lines = summary.what_ran(settings, route, info, folder)
    # The audit's JSON is written first, because the user may interrupt the recorder as it finishes.
    audit, gate = summary.of_the_audit(settings, folder, json_file) if settings.audit else ([], 0)
    lines += recorder.finish(running.is_interrupted) if recorder else []
    speaker.show("\nsamebits: ".join(map(screen.printable, lines + audit + route.last_words())))
    folder.delete()
    running.exit(status or gate)


def run_for_compare(
    settings: Settings, program: list[str], parent: int, added: dict[str, str]
) -> NoReturn:
    """An audited run into `settings.outcome_folder`, with no report. If `parent` is killed, the
    run is too, and the folder round that one goes. Only the program gets the `added` variables."""
    ctypes.CDLL(None).prctl(process.PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    if os.getppid() != parent:
        sys.exit(CANNOT_TELL)
    settings, folder = settings._replace(audit=True), RunFolder(Path(settings.outcome_folder))
    running = _start(settings, _prepared(settings), folder, program, folder.path.parent, added)
    _wait(settings, folder, running, [])
    running.exit(0)


def _prepared(settings: Settings) -> RouteInfo:
    installed.require_tensorflow()
    native.chosen_ops(settings)  # refuses a bad name now, and builds the kernels if need be
    return routes.choose(settings).prepare()


def _start(
    settings: Settings,
    info: RouteInfo,
    folder: RunFolder,
    program: list[str],
    temporary: Path,
    added: dict[str, str],
) -> process.Program:
    ops = native.audited_ops(settings) if settings.audit else native.chosen_ops(settings)
    folder.add(Started(ops, settings.semantics, str(info)))
    if settings.audit and settings.semantics:  # Those rules apply to all that is examined.
        settings = settings._replace(ops=ops)
    # This run may be a part of another one, whose audit must then see its calls too.
    audits = tuple(settings.audits)
    if settings.audit or settings.record:
        sample_limit = int(settings.record_limit * 1e6) if settings.record else 0
        listening.prepare(folder.table, settings.other_ops, sample_limit)
        audits = (str(folder.path), *audits)
    environment = for_the_program(settings._replace(run_folder=str(folder.path), audits=audits))
    return process.Program([sys.executable, *program], {**environment, **added}, str(temporary))


def _wait(
    settings: Settings, folder: RunFolder, running: process.Program, helpers: list[int]
) -> int:
    """Returns the status, once the folder is complete."""
    # Under `compare`, standard error is a result of the program's, and takes no word of ours.
    is_silent = settings.outcome_folder == str(folder.path)
    speaking = speaker.Speaker(folder.log, running.kill_soon, is_silent)
    if settings.audit:
        lookout.Lookout(folder)
    status = running.wait()
    left_running = running.left_running(helpers) if settings.audit else {}
    if left_running:
        names = ", ".join(sorted(set(left_running.values())))
        folder.add(Gap(f"the program left processes running ({names})"))
    speaking.close()
    if speaking.must_stop:
        status = CANNOT_TELL
        for number in running.left_running(helpers):
            with contextlib.suppress(OSError):
                os.kill(number, signal.SIGKILL)
    folder.add(Ended(status, f"the program ended with {child.ending(status)}" if status else ""))
    if settings.run_folder:
        counters.of_this_process().add_all(folder.counts)
    return status


def _prepare_for_recording(destination: Path) -> None:
    try:
        destination.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=destination).close()
    except OSError as error:
        raise SamebitsError(
            f"Cannot record into {destination}: {error.strerror}. Name a folder that you can write."
        ) from error
