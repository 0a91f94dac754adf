"""Adds TensorFlow's result to each of the audit's samples as the run goes on, in the launcher."""

from __future__ import annotations

import contextlib
import json
import threading
from pathlib import Path
from typing import Callable

import numpy as np

from samebits import native
from samebits.base.bits import FORMATS, element_count
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.base.terms import CAUSES, DTYPES, TENSORFLOW
from samebits.tools.audit.table import Table
from samebits.tools.check import recordings
from samebits.tools.check.reference import Reference

# It polls, because Python has no way to wait for a new file.
POLL_SECONDS = 0.05
_REASONS = (*CAUSES, "sample")


class Recorder:
    """Works in a thread. `helper` is the number of the process that has the stock TensorFlow."""

    def __init__(self, settings: Settings, samples: Path) -> None:
        self._samples, self._destination = samples, Path(settings.record)
        self._sizes: list[int] = []
        self._failures: list[str] = []
        self._program_ended = threading.Event()
        self._reference = Reference(settings)
        self.helper = self._reference.pid
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def finish(self, counted: Table, is_interrupted: Callable[[], bool]) -> list[str]:
        """Waits for the last files, and says what was recorded."""
        self._program_ended.set()
        why = None
        with self._reference:
            while self._thread.is_alive():
                self._thread.join(POLL_SECONDS)
                if is_interrupted():
                    why = "The recorder was interrupted."
                    self._reference.kill()
        total = f"{len(self._sizes)} ({sum(self._sizes):,} bytes)"
        lines = [f"calls recorded in {self._destination}: {total}"]
        if counted.samples_over_limit:
            left_out = counted.samples_over_limit
            lines[0] += f"; {left_out:,} more were left out to keep to --record-limit"
        if counted.samples_lost:
            lines.append(
                f"warning: calls not recorded: {counted.samples_lost}. Cannot write in "
                f"{self._samples.parents[1]}; set TMPDIR to a folder with room."
            )
        if self._failures:
            why = why or self._failures[0].partition("\n")[0]
            lines.append(f"warning: calls not recorded: {len(self._failures)}. {why}")
        return lines

    def _work(self) -> None:
        has_ended = False
        while not has_ended:
            has_ended = self._program_ended.wait(POLL_SECONDS)
            waiting = []
            with contextlib.suppress(OSError):  # The launcher reports a folder that has gone.
                waiting = sorted(self._samples.glob("*.sample"), key=_gravest_first)
            for sample in waiting:
                try:
                    self._sizes.append(self._record(sample).stat().st_size)
                except (OSError, SamebitsError) as error:
                    self._failures.append(str(error))
                with contextlib.suppress(OSError):
                    sample.unlink()

    def _record(self, sample: Path) -> Path:
        """kernels/audit/sampler.cc writes the sample."""
        with open(sample, "rb") as file:
            (op_index, dtype, number, rank), shape, start, *shapes = json.loads(file.readline())
            op, form = list(native.ops().values())[op_index], FORMATS[DTYPES[dtype]]
            x, y = (
                np.frombuffer(file.read(element_count(dims) * form.size), form.bits).reshape(dims)
                for dims in shapes[:2]
            )
            node = file.read().decode(errors="replace")
        self._reference.request(op, form, TENSORFLOW, x, y)
        call = recordings.Origin(
            op.name, form.name, node, number, _REASONS[rank], shape, start, shapes[2:]
        )
        return recordings.write(self._destination, rank, call, x, y, self._reference.result())


def _gravest_first(sample: Path) -> tuple[int, int]:
    with open(sample, "rb") as file:
        return json.loads(file.readline())[0][3], int(sample.stem)
