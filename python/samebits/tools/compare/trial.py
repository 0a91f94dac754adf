"""Runs the program, made as repeatable as it can be, and collects each run in a folder."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from tqdm import tqdm

from samebits import routes
from samebits.base import child, messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings, current
from samebits.native.run_folder import Ended, RunFolder
from samebits.tf.repeatable import ADDED_DETERMINISM
from samebits.tools.compare import contents, outcome
from samebits.tools.compare.keeper import Keeper
from samebits.tools.compare.streams import LOOK_SECONDS, Input, Stream
from samebits.tools.run import launcher
from samebits.tools.run.process import GRACE_SECONDS
from samebits.tools.run.stalls import Stalled

_DETERMINISM, _THREADS = "TF_DETERMINISTIC_OPS", "TF_NUM_INTEROP_THREADS"
_LOG_SECONDS = 60


def _launch(parent: str, environment: str, *program: str) -> None:
    try:
        launcher.run_for_compare(current(), list(program), int(parent), json.loads(environment))
    except SamebitsError as error:
        sys.exit(str(error))


def _let_it_end(
    run: subprocess.Popen[bytes], bystander: subprocess.Popen[bytes], by_ctrl_c: bool
) -> None:
    """The first run may save its work when it is told to stop, so it gets that signal once."""
    try:
        bystander.wait(LOOK_SECONDS)
    except subprocess.TimeoutExpired:
        run.send_signal(signal.SIGINT if by_ctrl_c else signal.SIGTERM)
    messages.say("waiting for the program to end. Interrupt again to kill it.")
    run.wait()


class Trials:
    """Runs a program again and again. Once closed, it has left the first run's files."""

    def __init__(self, settings: Settings, program: list[str], scratch: Path, anyway: bool) -> None:
        uses_npu = routes.choose(settings).uses_npu
        self._settings = settings._replace(backend="sim") if uses_npu else settings
        self._program, self._scratch, self._input = program, scratch, Input(scratch)
        self._count, self._seed, self._anyway = 0, os.urandom(16).hex(), anyway
        # With more threads, the order in which gradients arrive changes their sum from run to run.
        # The user's own settings stand.
        ours = {"PYTHONHASHSEED": "0", _DETERMINISM: ADDED_DETERMINISM, _THREADS: "1"}
        self._demands = {name: value for name, value in ours.items() if name not in os.environ}
        self._keeper = Keeper(scratch)

    def close(self) -> None:
        self._keeper.close()

    def run(self, semantics: str, purpose: str) -> outcome.Outcome:
        """It is made again if the program cannot live with one of our demands."""
        self._count += 1
        messages.say(f"run {self._count}: {purpose}")
        while True:
            with contextlib.closing(RunFolder.create(self._scratch)) as folder:
                self._collect(semantics, folder)
                found, stalls = outcome.read(folder), folder.log.of(Stalled)
            is_refused = found.run.status and "when determinism is enabled" in found.run.errors
            if found.obstacles:
                return found
            if stalls and _THREADS in self._demands and found.run.status:
                demand, why = _THREADS, stalls[0].reason
            elif is_refused and _DETERMINISM in self._demands and self._count == 1:
                demand, why = _DETERMINISM, "the program does not work with enable_op_determinism"
            else:
                return found
            del self._demands[demand]
            for readings in self._scratch.glob("clocks-*") if self._count == 1 else ():
                readings.unlink()  # The first run has the real time.
            messages.say(f"run {self._count} again: {why}")

    def _collect(self, semantics: str, folder: RunFolder) -> None:
        settings = self._settings._replace(semantics=semantics, outcome_folder=str(folder.path))
        added = self._keeper.begin(folder.path, self._count == 1, self._anyway)
        added["REPLAY_FOR_SAMEBITS"] = f"{self._seed} {folder.path}"
        process = subprocess.Popen(
            child.command(_launch, str(os.getpid()), json.dumps(added), *self._program),
            env={**os.environ, **self._demands, **settings.as_environment()},
            stdin=self._input.for_next_run(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        streams = Stream(outcome.OUTPUT, process.stdout), Stream(outcome.ERRORS, process.stderr)
        self._wait(process, folder, streams[0])
        changes = self._keeper.end()
        output, errors = (stream.keep_in(folder) for stream in streams)
        if self._input.failure or process.returncode:
            killed = "A run was killed before it could report. Check for a lack of memory."
            raise SamebitsError(self._input.failure or errors[-2000:].strip() or killed)
        stops = [text for kind, text in folder.log.of(messages.Message) if kind == messages.STOP]
        folder.add(outcome.Printed(output, errors + "".join(f"\nsamebits: {s}" for s in stops[:1])))
        contents.keep_files(folder, changes)
        if not (folder.log.is_whole and folder.log.of(Ended)):
            raise SamebitsError("Something filled or deleted the run's folder. Set TMPDIR.")

    def _wait(self, process: subprocess.Popen[bytes], folder: RunFolder, output: Stream) -> None:
        has_ended = threading.Event()
        feeder = threading.Thread(target=self._input.feed, args=[process.stdin, has_ended])
        if process.stdin:
            feeder.start()
        start, logged, new_stalls = time.monotonic(), 0, folder.log.follower(Stalled)
        layout = f"samebits: run {self._count}, {{elapsed}} so far{{postfix}}"
        # It ends with a signal that was sent to the whole job, as Ctrl-C is.
        bystander = subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        try:
            # disable=None shows it only on a terminal. A log gets a line each minute instead.
            with tqdm(bar_format=layout, disable=None, leave=False) as bar:
                while process.poll() is None:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(LOOK_SECONDS)
                    for stall in new_stalls() if _THREADS in self._demands else ():
                        folder.add(messages.Message(messages.STOP, stall.reason))
                    line = output.last_line()
                    bar.set_postfix_str(line)
                    if bar.disable and time.monotonic() - start > (logged + 1) * _LOG_SECONDS:
                        logged += 1
                        messages.say(f"run {self._count}, {logged} min so far: {line}")
        except (KeyboardInterrupt, SystemExit) as ending:
            if self._count == 1:
                _let_it_end(process, bystander, isinstance(ending, KeyboardInterrupt))
            raise
        finally:
            bystander.communicate()
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2 * GRACE_SECONDS)
            process.kill()
            process.wait()
            has_ended.set()
            if process.stdin:
                feeder.join()
