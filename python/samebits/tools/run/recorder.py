"""Adds TensorFlow's result to each of the audit's samples as the run goes on, in the launcher."""

from __future__ import annotations

import contextlib
import threading
from pathlib import Path
from typing import Callable, NamedTuple

import numpy as np

from samebits import native
from samebits.base.bits import FORMATS, element_count
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.base.terms import CAUSES, DTYPES, RULE_SETS
from samebits.native.run_folder import RunFolder
from samebits.tools.check import recordings
from samebits.tools.check.reference import Reference
from samebits.tools.run.speaker import POLL_SECONDS

_REASONS = (*CAUSES, "sample")


class Sample(NamedTuple):
    """A part of a call, from kernels/audit/sampler.cc. Its payload has the two inputs."""

    reason: int
    op: int
    dtype: int
    semantics: int
    call: int
    payload: str
    shape: list[int]
    start: list[int]
    x_part: list[int]
    y_part: list[int]
    x_shape: list[int]
    y_shape: list[int]
    node: str


class Recorder:
    """Works in a thread. `helper` is the number of the process that has the stock TensorFlow."""

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self._folder, self._destination = folder, Path(settings.record)
        self._sizes: list[int] = []
        self._failures: list[str] = []
        self._program_ended = threading.Event()
        self._reference = Reference(settings)
        self.helper = self._reference.pid
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def finish(self, is_interrupted: Callable[[], bool]) -> list[str]:
        """Waits for the last files, and says what was recorded."""
        self._program_ended.set()
        why = None
        with self._reference:
            while self._thread.is_alive():
                self._thread.join(POLL_SECONDS)
                if is_interrupted():
                    why = "The recorder was interrupted."
                    self._reference.kill()
        counted = self._folder.table
        total = f"{len(self._sizes)} ({sum(self._sizes):,} bytes)"
        lines = [f"calls recorded in {self._destination}: {total}"]
        if counted.samples_over_limit:
            left_out = counted.samples_over_limit
            lines[0] += f"; {left_out:,} more were left out to keep to --record-limit"
        if counted.samples_lost:
            lines.append(
                f"warning: calls not recorded: {counted.samples_lost}. Cannot write in "
                f"{self._folder.path.parent}; set TMPDIR to a folder with room."
            )
        if self._failures:
            why = why or self._failures[0].partition("\n")[0]
            lines.append(f"warning: calls not recorded: {len(self._failures)}. {why}")
        return lines

    def _work(self) -> None:
        new_samples, has_ended = self._folder.log.follower(Sample), False
        while not has_ended:
            has_ended = self._program_ended.wait(POLL_SECONDS)
            for sample in sorted(new_samples(), key=lambda sample: sample.reason):
                try:
                    self._sizes.append(self._record(sample).stat().st_size)
                except (OSError, SamebitsError) as error:
                    self._failures.append(str(error))
                with contextlib.suppress(OSError):
                    (self._folder.path / sample.payload).unlink()

    def _record(self, sample: Sample) -> Path:
        op, form = list(native.ops().values())[sample.op], FORMATS[DTYPES[sample.dtype]]
        bits = np.fromfile(self._folder.path / sample.payload, form.bits)
        x, y = np.split(bits, [element_count(sample.x_part)])
        x, y = x.reshape(sample.x_part), y.reshape(sample.y_part)
        semantics = RULE_SETS[sample.semantics]
        self._reference.request(op, form, semantics, x, y)
        names = op.name, form.name, sample.node, sample.call, _REASONS[sample.reason]
        shapes = [sample.x_shape, sample.y_shape]
        call = recordings.WholeCall(*names, sample.shape, sample.start, shapes)
        return recordings.write(
            self._destination, sample.reason, call, x, y, self._reference.result(), semantics
        )
