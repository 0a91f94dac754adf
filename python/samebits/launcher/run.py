"""`samebits run`: starts the real interpreter with our hook, waits for it, and reports."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

from samebits import notices, ops, routes, tables
from samebits.building import sources
from samebits.errors import SamebitsError
from samebits.launcher import auditing, supervisor
from samebits.routes.route import Route, RouteInfo
from samebits.runtime import choices, counters, environment, installed, run_folder
from samebits.runtime.semantics import RULE_SETS

_SITE = Path(__file__).absolute().parent / "site"


def run(program: list[str], semantics: str, request: auditing.Request) -> NoReturn:
    """`program` is what would follow `python` on the command line."""
    supervisor.reserve_standard_descriptors()
    route = routes.choose()
    audit = auditing.Auditing(request, route)
    installed.require_tensorflow()
    choices.ops()  # refuses a bad name now, and builds the kernels if need be
    info = route.prepare()
    outer = _enclosing_run()
    folder = None
    try:
        folder = run_folder.create()
        counts = counters.create(folder)
        audits = audit.create(folder) + (run_folder.settings(outer)["audits"] if outer else [])
        run_folder.write_settings(folder, {"package": str(sources.PACKAGE), "audits": audits})
        messages = open(folder / "notices", "w+b", buffering=0)  # noqa: SIM115
    except OSError as error:
        shutil.rmtree(folder or "", ignore_errors=True)
        raise SamebitsError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error
    counters.table()  # now, while the folder is sure to be there
    clean_up = functools.partial(shutil.rmtree, folder, ignore_errors=True)
    variables = {**_hooked(semantics), notices.VARIABLE: messages.name}
    running = supervisor.Supervisor([sys.executable, *program], variables, clean_up)
    audit.start()

    def should_stop() -> bool:
        _write(messages.read())
        return bool(counts[counters.MUST_STOP])

    status = running.wait(should_stop)
    if should_stop():
        status = 2
        for pid in running.left_running(audit.helpers):
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
    is_intact = os.path.exists(messages.name)
    lines = _report(route, info, semantics, is_intact)
    if "cann" in route.rules_that_ran() and not request.audit:  # An audit says it itself.
        lines += ops.caveats(counters.taken_over())
    audit_lines, gate = audit.finish(running, info, status, is_intact)
    _write(
        "".join(f"samebits: {tables.printable(line)}\n" for line in lines + audit_lines).encode()
    )
    if outer is not None:
        _add_counts(counts, outer)
    clean_up()
    running.exit(status or gate)


def _enclosing_run() -> Path | None:
    """The folder of a `samebits run` that this one is part of, and can count in."""
    folder = run_folder.current()
    if folder is None or run_folder.settings(folder).get("package") == str(sources.PACKAGE):
        return folder
    (folder / auditing.FOREIGN_RUN).touch()  # Its tables may be of another form.
    return None


def _add_counts(counts: counters.Table, outer: Path) -> None:
    with contextlib.suppress(OSError):
        theirs = counters.mapped(outer)
        for cell in range(len(counts) + counters.MUST_STOP):
            theirs[cell] += counts[cell]


def _hooked(semantics: str) -> dict[str, str]:
    """Only one samebits may hook a process, so an enclosing run's hook is left out."""
    paths = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    kept = [path for path in paths if not Path(path).match("samebits/launch*/site")]
    path = os.pathsep.join([str(_SITE), *kept])
    return {**os.environ, environment.SEMANTICS_VARIABLE: semantics, "PYTHONPATH": path}


def _report(route: Route, info: RouteInfo, semantics: str, is_intact: bool) -> list[str]:
    # Not always those asked for: the program may call enable(), or name the rules of our own ops.
    ran = route.rules_that_ran() or {semantics}
    counts, *remarks = route.exit_report()
    if not is_intact:
        remarks = ["warning: something deleted this run's folder, so these counts may be too low."]
    elif not counters.table()[counters.TOOK_OVER]:
        remarks = ["no kernel was launched: samebits never took over a TensorFlow in this program."]
    return [f"{info}, {' and '.join(r for r in RULE_SETS if r in ran)} rules", counts, *remarks]


def _write(text: bytes) -> None:
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write(text)
