"""One run of the program: `samebits run --audit`, made as repeatable as it can be."""

from __future__ import annotations

import contextlib
import os
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from samebits import routes
from samebits.audit import reading
from samebits.audit.report import AuditReport
from samebits.comparing import outcome
from samebits.errors import SamebitsError
from samebits.launcher import auditing, supervisor
from samebits.launcher.run import run
from samebits.runtime import child, choices, environment

DETERMINISM_VARIABLE = "TF_DETERMINISTIC_OPS"
_KEPT_BYTES = 1 << 20


@dataclass(repr=False)
class Run:
    semantics: str
    status: int  # negative for a signal
    # The last mebibyte of each.
    output: str
    errors: str
    audit: AuditReport


class Trial(NamedTuple):
    run: Run
    outcome: outcome.Outcome


def _launch(semantics: str, audit_json: str, *program: str) -> None:
    try:
        run(list(program), semantics, auditing.Request(True, audit_json))
    except SamebitsError as error:
        sys.exit(str(error))


def _end_of(path: Path) -> str:
    with open(path, "rb") as file:
        file.seek(max(path.stat().st_size - _KEPT_BYTES, 0))
        return file.read().decode(errors="replace")


class Trials:
    """Runs a program again and again, each time on the same standard input."""

    def __init__(self, program: list[str], ops: list[str], scratch: Path) -> None:
        self._program, self._scratch, self._count = program, scratch, 0
        self.variables = {"PYTHONHASHSEED": "0", DETERMINISM_VARIABLE: "1", **os.environ}
        self.variables[choices.OPS_VARIABLE] = ",".join(ops)
        # With more, the order in which gradients arrive, and so their sum, changes between runs.
        self.variables["TF_NUM_INTEROP_THREADS"] = "1"
        if not routes.choose().sees_tensors:
            self.variables["SAMEBITS_BACKEND"] = "sim"
        self._input_start: int | None = None
        with contextlib.suppress(OSError):
            if stat.S_ISREG(os.fstat(0).st_mode):
                self._input_start = os.lseek(0, 0, os.SEEK_CUR)

    def run(self, semantics: str) -> Trial:
        self._count += 1
        folder = self._scratch / str(self._count)
        folder.mkdir()
        output, errors, audit = (folder / name for name in ("output", "errors", "audit"))
        if self._input_start is not None:
            os.lseek(0, self._input_start, os.SEEK_SET)
        with open(output, "wb") as stdout, open(errors, "wb") as stderr:
            launcher = subprocess.Popen(
                child.command(_launch, semantics, str(audit), *self._program),
                env={**self.variables, environment.OUTCOME_VARIABLE: str(folder)},
                stdin=subprocess.DEVNULL if self._input_start is None else 0,
                stdout=stdout,
                stderr=stderr,
            )
        try:
            status = launcher.wait()
        finally:
            launcher.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                launcher.wait(2 * supervisor.GRACE_SECONDS)
            launcher.kill()
            launcher.wait()
        if not audit.exists():
            raise SamebitsError(_end_of(errors)[-2000:].strip() or "The run left no report.")
        ran = Run(semantics, status, _end_of(output), _end_of(errors), reading.load(audit))
        return Trial(ran, outcome.read(folder, output))
