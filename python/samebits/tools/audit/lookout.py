"""Notices the processes of an audited program that load TensorFlow without our hook.

That happens under `python -I`, `-E` or `-S`, without PYTHONPATH, or behind another tool's
sitecustomize. No event tells of it, so a thread looks. Importing TensorFlow takes longer than the
time between two looks.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from pathlib import Path

import psutil

from samebits.base import child, screen
from samebits.base.messages import Gap
from samebits.native import table
from samebits.native.run_folder import RunFolder

_TENSORFLOW = b"libtensorflow_framework"
# The least and the most time between two looks. The most is for a machine on which a look is slow.
_SECONDS_BETWEEN = (0.1, 0.5)


def this_process() -> psutil.Process:
    """By the number that /proc knows it by, which in a container may not be its own."""
    return psutil.Process(int(os.readlink("/proc/self")))


class Lookout:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._has_stopped = folder, threading.Event()
        self._missed: set[psutil.Process] = set()
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._has_stopped.set()
        self._thread.join()

    def _keep_looking(self) -> None:
        shortest, longest = _SECONDS_BETWEEN
        while True:
            begin = time.thread_time()
            self._look()
            pause = min(max(50 * (time.thread_time() - begin), shortest), longest)
            if self._has_stopped.wait(pause):
                return self._look()

    def _look(self) -> None:
        # The hook maps the table before TensorFlow loads. A fork keeps it, and an exec does not.
        name = os.fsencode(f"{self._folder.path.name}/{table.FILE}")
        for process in set(this_process().children(recursive=True)) - self._missed:
            with contextlib.suppress(psutil.Error, OSError):  # The process has just ended.
                words = process.cmdline()  # A process that has ended has none.
                if words and not child.is_asked(words) and _is_missed(process, name):
                    self._missed.add(process)
                    command = screen.shortened(" ".join(words[1:]) or words[0], 40)
                    reason = f"a child ({command}) may have run TensorFlow without samebits"
                    self._folder.add(Gap(reason))


def _is_missed(process: psutil.Process, table_name: bytes) -> bool:
    def lacks_the_table() -> bool:
        # psutil would read the statistics of each mapping too, which slows a large process down.
        mappings = Path(f"/proc/{process.pid}/maps").read_bytes()
        return _TENSORFLOW in mappings and table_name not in mappings

    try:
        # The mappings are read twice, because the list can be cut short if the process ends
        # meanwhile.
        return lacks_the_table() and lacks_the_table()
    except PermissionError:  # as under sudo
        return process.name().startswith("python") and bool(process.cmdline())
