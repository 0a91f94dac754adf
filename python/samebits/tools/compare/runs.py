"""Runs the program as often as is needed, each time audited and as repeatable as it can be."""

from __future__ import annotations

import contextlib
import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, Sequence

from samebits import native, routes
from samebits.base import child, messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.base.settings import read as read_settings
from samebits.tools.audit import json_file
from samebits.tools.compare import outcome
from samebits.tools.compare.verdict import CompareReport, Differences, Run
from samebits.tools.run import launcher, supervisor
from samebits.tools.run.program import refuse_what_would_run_nothing

DETERMINISM_VARIABLE = "TF_DETERMINISTIC_OPS"
_KEPT_BYTES = 1 << 20


class Trial(NamedTuple):
    run: Run
    outcome: outcome.Outcome


def _launch(audit_json: str, *program: str) -> None:
    try:
        launcher.run(read_settings(audit=True, audit_json=audit_json), list(program))
    except SamebitsError as error:
        sys.exit(str(error))


def _end_of(path: Path) -> str:
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - _KEPT_BYTES, 0))
        return file.read().decode(errors="replace")


class Trials:
    """Runs a program again and again, each time on the same standard input."""

    def __init__(self, settings: Settings, program: list[str], scratch: Path) -> None:
        self._program, self._scratch, self._count = program, scratch, 0
        self.variables = {"PYTHONHASHSEED": "0", DETERMINISM_VARIABLE: "1", **os.environ}
        # With more, the order in which gradients arrive, and so their sum, changes between runs.
        self.variables["TF_NUM_INTEROP_THREADS"] = "1"
        sees_tensors = routes.choose(settings).sees_tensors
        self._settings = settings if sees_tensors else settings._replace(backend="sim")
        self._input_start: int | None = None
        with contextlib.suppress(OSError):
            if stat.S_ISREG(os.fstat(0).st_mode):
                self._input_start = os.lseek(0, 0, os.SEEK_CUR)

    def run(self, semantics: str) -> Trial:
        self._count += 1
        folder = self._scratch / str(self._count)
        folder.mkdir()
        output, errors, audit = (folder / name for name in ("output", "errors", "audit"))
        settings = self._settings._replace(semantics=semantics, outcome_folder=str(folder))
        if self._input_start is not None:
            os.lseek(0, self._input_start, os.SEEK_SET)
        with open(output, "wb") as stdout, open(errors, "wb") as stderr:
            process = subprocess.Popen(
                child.command(_launch, str(audit), *self._program),
                env={**self.variables, **settings.variables()},
                stdin=subprocess.DEVNULL if self._input_start is None else 0,
                stdout=stdout,
                stderr=stderr,
            )
        try:
            status = process.wait()
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2 * supervisor.GRACE_SECONDS)
            process.kill()
            process.wait()
        if not audit.exists():
            raise SamebitsError(_end_of(errors)[-2000:].strip() or "The run left no report.")
        ran = Run(semantics, status, _end_of(output), _end_of(errors), json_file.load(audit))
        return Trial(ran, outcome.read(folder, output))


def _between(a: Trial, b: Trial) -> Differences:
    line, has_signs = outcome.output_difference(a.outcome, b.outcome)
    return Differences(
        [a.run.status, b.run.status],
        max(sum(map(len, one.outcome.values.values())) for one in (a, b)),
        outcome.variable_differences(a.outcome, b.outcome),
        line,
        has_signs,
    )


def _did_the_same_work(a: Trial, b: Trial) -> bool:
    """A program that finds its own finished checkpoint ends alike, but has trained nothing."""
    ours, theirs = ({node.name for node in one.run.audit.nodes} for one in (a, b))
    return ours == theirs


def _gaps(*trials: Trial) -> list[str]:
    gaps = [str(omission) for one in trials for omission in one.run.audit.not_examined]
    gaps += [why for one in trials for why in one.outcome.unread]
    if any({*one.run.audit.rules} - {one.run.semantics} for one in trials):
        gaps.append("the program chooses its own rules, through enable() or samebits' own ops")
    return list(dict.fromkeys(gaps))


def _judge(trials: Trials) -> CompareReport:
    messages.say("run 1: under TensorFlow's rules")
    first = trials.run("tensorflow")
    is_our_demand = DETERMINISM_VARIABLE not in os.environ
    if first.run.status and is_our_demand and "when determinism is enabled" in first.run.errors:
        messages.say("run 1 again: the program does not work with enable_op_determinism")
        trials.variables[DETERMINISM_VARIABLE] = "0"
        first = trials.run("tensorflow")
    audit = first.run.audit
    if not audit.causes:  # Every call had the same bits, so another run could go no other way.
        return CompareReport([first.run], None, None, list(map(str, audit.not_examined)))

    messages.say("run 2: under CANN's rules")
    second = trials.run("cann")
    report = CompareReport(
        [first.run, second.run], _between(first, second), None, _gaps(first, second)
    )
    assert report.differences is not None
    if not report.differences.count and not first.outcome.values and not first.run.output:
        report.not_examined.append("the program has no variables, and prints nothing")
    if report.differences.count or not _did_the_same_work(first, second):
        messages.say("run 3: under TensorFlow's rules again, to see if the program repeats itself")
        control = trials.run("tensorflow")
        report.runs.append(control.run)
        report.control = _between(first, control)
        report.control.other_nodes_ran = not _did_the_same_work(first, control)
    return report


def compare(settings: Settings, program: Sequence[str | os.PathLike[str]]) -> CompareReport:
    """As `samebits.compare`."""
    if isinstance(program, (str, os.PathLike)):
        program = [os.fspath(program)]
    words = [str(word) for word in program]
    refuse_what_would_run_nothing(words, ["samebits", "compare"])
    native.chosen_ops(settings)  # refuses a bad name now
    with tempfile.TemporaryDirectory(prefix="samebits-compare-") as scratch:
        return _judge(Trials(settings, words, Path(scratch).absolute()))
