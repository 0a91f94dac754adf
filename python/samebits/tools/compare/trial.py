"""One run of the program: `samebits run --audit`, made as repeatable as it can be."""

from __future__ import annotations

import contextlib
import hashlib
import os
import select
import stat
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from tqdm import tqdm

from samebits import routes
from samebits.base import child, messages, screen
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.base.settings import read as read_settings
from samebits.tools.audit import json_file
from samebits.tools.audit.findings import AuditReport
from samebits.tools.compare import files, variables
from samebits.tools.run import last_values, launcher, supervisor

OUTPUT, ERRORS = "standard output", "standard error"
_DETERMINISM, _THREADS = "TF_DETERMINISTIC_OPS", "TF_NUM_INTEROP_THREADS"
_KEPT_BYTES, _PIECE_BYTES = 1 << 20, 1 << 16
_LOOK_SECONDS, _LOG_SECONDS = 0.5, 60


@dataclass(repr=False)
class Run:
    semantics: str
    status: int  # negative for a signal
    # The last mebibyte of each.
    output: str
    errors: str
    audit: AuditReport


class Trial(NamedTuple):
    """A run, and all that it left behind."""

    run: Run
    variables: variables.Variables
    contents: dict[bytes, files.Content]  # of its two streams and its files
    written_late: set[str]  # the files that it changed after the rule sets first differed
    read: set[str]  # recent files that it read as it found them
    elsewhere: set[str]  # where else it may have put results


class _Stream:
    """Reads one of the program's streams as it comes, and needs no room on disk."""

    def __init__(self, name: str, pipe: IO[bytes] | None) -> None:
        self._name, self._digest, self._size = name, hashlib.sha256(), 0
        self._start, self._end = bytearray(), bytearray()
        self._sizes: list[tuple[int, int]] = []  # with the time at which it had each
        self._thread = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self._thread.start()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for piece in iter(lambda: os.read(pipe.fileno(), _PIECE_BYTES), b""):
                self._digest.update(piece)
                self._size += len(piece)
                self._end += piece
                del self._end[:-_KEPT_BYTES]
                if self._size <= files.MAX_TEXT_BYTES:
                    self._start += piece
                    self._sizes.append((time.time_ns(), self._size))

    def last_line(self) -> str:
        lines = self._end[-400:].decode(errors="replace").strip().splitlines()
        return screen.shortened(lines[-1], 60) if lines else ""

    def end(self) -> str:
        # A process that the program left running may keep the pipe open. The audit reports that.
        self._thread.join(supervisor.GRACE_SECONDS)
        return self._end.decode(errors="replace")

    def content(self, first_difference: int) -> files.Content:
        text = bytes(self._start) if self._size <= files.MAX_TEXT_BYTES else None
        early = max((size for when, size in self._sizes if when < first_difference), default=0)
        digest = self._digest.digest()
        return files.Content(self._name, digest, digest, text, early_bytes=early)


class _Input:
    """Gives every run the same standard input. A pipe may never end, so it is read only as fast as
    a run takes it, and what was read is kept for the later runs."""

    def __init__(self, scratch: Path) -> None:
        self._start: int | None = None
        self._is_pipe, self._kept, self.failure = False, scratch / "input", ""
        with contextlib.suppress(OSError):
            mode = os.fstat(0).st_mode
            self._is_pipe = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
            self._start = os.lseek(0, 0, os.SEEK_CUR) if stat.S_ISREG(mode) else None

    def for_next_run(self) -> int:
        if self._start is not None:
            os.lseek(0, self._start, os.SEEK_SET)
            return 0
        return subprocess.PIPE if self._is_pipe else subprocess.DEVNULL

    def feed(self, pipe: IO[bytes], has_ended: threading.Event) -> None:
        os.set_blocking(pipe.fileno(), False)
        try:
            with contextlib.suppress(BrokenPipeError), pipe, open(self._kept, "a+b") as kept:
                sent = 0
                while not has_ended.is_set():
                    piece = os.pread(kept.fileno(), _PIECE_BYTES, sent)
                    if piece and select.select([], [pipe], [], _LOOK_SECONDS)[1]:
                        sent += os.write(pipe.fileno(), piece)
                    elif not piece and select.select([0], [], [], _LOOK_SECONDS)[0]:
                        if not kept.write(os.read(0, _PIECE_BYTES)):
                            return
                        kept.flush()
        except OSError as error:
            self.failure = f"Cannot keep the program's input: {error.strerror}. Set TMPDIR."


def _launch(audit_json: str, *program: str) -> None:
    try:
        launcher.run(read_settings(audit=True, audit_json=audit_json), list(program))
    except SamebitsError as error:
        sys.exit(str(error))


class Trials:
    """Runs a program again and again."""

    def __init__(self, settings: Settings, program: list[str], scratch: Path) -> None:
        sees_tensors = routes.choose(settings).sees_tensors
        self._settings = settings if sees_tensors else settings._replace(backend="sim")
        self._program, self._scratch, self._input = program, scratch, _Input(scratch)
        self._attempts, self.count = 0, 0
        # With more threads, the order in which gradients arrive changes their sum from run to run.
        # The user's own settings stand.
        ours = {"PYTHONHASHSEED": "0", _DETERMINISM: "1", _THREADS: "1"}
        self._demands = {name: value for name, value in ours.items() if name not in os.environ}

    def run(self, semantics: str, purpose: str) -> Trial:
        """It is made again if the program cannot live with one of our demands."""
        self.count += 1
        messages.say(f"run {self.count}: {purpose}")
        while True:
            trial = self._attempt(semantics)
            if trial is None:
                demand, why = _THREADS, "the program hangs with one inter-op thread"
            elif trial.run.status and "when determinism is enabled" in trial.run.errors:
                demand, why = _DETERMINISM, "the program does not work with enable_op_determinism"
            else:
                return trial
            if trial is not None and (demand not in self._demands or self.count > 1):
                return trial
            del self._demands[demand]
            messages.say(f"run {self.count} again: {why}")

    def _attempt(self, semantics: str) -> Trial | None:
        """None if it had to be stopped."""
        self._attempts += 1
        folder = self._scratch / str(self._attempts)
        folder.mkdir()
        settings = self._settings._replace(semantics=semantics, outcome_folder=str(folder))
        with contextlib.closing(files.FileWatch(self._scratch, folder)) as watch:
            process = subprocess.Popen(
                child.command(_launch, str(folder / "audit"), *self._program),
                env={**os.environ, **self._demands, **settings.variables(), **watch.variables},
                stdin=self._input.for_next_run(),
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
            output, errors = _Stream(OUTPUT, process.stdout), _Stream(ERRORS, process.stderr)
            status = self._wait(process, folder, output)
        if status is None:
            return None
        ends = output.end(), errors.end()
        if self._input.failure or not (folder / "audit").exists():
            raise SamebitsError(self._input.failure or _why_no_report(ends[1]))
        first_difference = 0
        with contextlib.suppress(OSError, ValueError):
            first_difference = int((folder / last_values.FIRST_DIFFERENCE).read_text())
        contents, late = watch.contents(first_difference)
        streams = (stream.content(first_difference) for stream in (output, errors))
        contents = {**{stream.name.encode(): stream for stream in streams}, **contents}
        run = Run(semantics, status, *ends, json_file.load(folder / "audit"))
        return Trial(run, variables.read(folder), contents, late, watch.read, watch.elsewhere)

    def _wait(self, process: subprocess.Popen[bytes], folder: Path, output: _Stream) -> int | None:
        has_ended = threading.Event()
        feeder = threading.Thread(target=self._input.feed, args=[process.stdin, has_ended])
        if process.stdin:
            feeder.start()
        start, logged = time.monotonic(), 0
        layout = f"samebits: run {self.count}, {{elapsed}} so far{{postfix}}"
        try:
            # disable=None shows it only on a terminal. A log gets a line each minute instead.
            with tqdm(bar_format=layout, disable=None, leave=False) as bar:
                while not (_THREADS in self._demands and (folder / last_values.STALLED).exists()):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        return process.wait(_LOOK_SECONDS)
                    bar.set_postfix_str(output.last_line())
                    if bar.disable and time.monotonic() - start > (logged + 1) * _LOG_SECONDS:
                        logged += 1
                        messages.say(f"run {self.count}, {logged} min so far: {output.last_line()}")
            return None
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2 * supervisor.GRACE_SECONDS)
            process.kill()
            process.wait()
            has_ended.set()
            if process.stdin:
                feeder.join()


def _why_no_report(errors: str) -> str:
    failure = next((line for line in errors.splitlines() if "warning: cannot write" in line), None)
    if failure is not None:
        return f"Cannot keep the run's report: {failure.rpartition(': ')[2]}. Set TMPDIR."
    return (
        errors[-2000:].strip()
        or "A run was killed before it could report. Check for a lack of memory."
    )
