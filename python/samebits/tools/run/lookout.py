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

from samebits.base import child, messages, screen
from samebits.tools.run.supervisor import launcher_process

_TENSORFLOW = b"libtensorflow_framework"
# The least and the most time between two looks. The most is for a machine on which a look is slow.
_SECONDS_BETWEEN = (0.1, 0.5)


def start(table: Path) -> None:
    """The hook maps this file before TensorFlow loads. A fork keeps it, and an exec does not."""
    name = os.fsencode(f"{table.parent.name}/{table.name}")
    threading.Thread(target=_keep_looking, args=[name], daemon=True).start()


def _keep_looking(table: bytes) -> None:
    shortest, longest = _SECONDS_BETWEEN
    while True:
        begin = time.thread_time()
        for process in launcher_process().children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):  # The process has just ended.
                _look_at(process, table)
        time.sleep(min(max(50 * (time.thread_time() - begin), shortest), longest))


def _look_at(process: psutil.Process, table: bytes) -> None:
    def lacks_the_table() -> bool:
        # psutil would read the statistics of each mapping too, which slows a large process down.
        mappings = Path(f"/proc/{process.pid}/maps").read_bytes()
        return _TENSORFLOW in mappings and table not in mappings

    words = process.cmdline()  # A process that has ended has an empty command line.
    if not words or child.is_asked(words):
        return
    try:
        # The mappings are read twice, because the list can be cut short if the process ends
        # meanwhile.
        is_missed = lacks_the_table() and lacks_the_table()
    except PermissionError:  # as under sudo
        is_missed = process.name().startswith("python") and bool(process.cmdline())
    if is_missed:
        command = screen.shortened(" ".join(words[1:]) or words[0], 40)
        messages.note_gap(f"a child ({command}) may have run TensorFlow without samebits")
