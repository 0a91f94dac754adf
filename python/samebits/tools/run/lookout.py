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
from samebits.tools.run.process import launcher_process

_TENSORFLOW = b"libtensorflow_framework"
# The least and the most time between two looks. The most is for a machine on which a look is slow.
_SECONDS_BETWEEN = (0.1, 0.5)


def start(folder: RunFolder) -> None:
    threading.Thread(target=_keep_looking, args=[folder], daemon=True).start()


def _keep_looking(folder: RunFolder) -> None:
    # The hook maps the table before TensorFlow loads. A fork keeps it, and an exec does not.
    name, missed = os.fsencode(f"{folder.path.name}/{table.FILE}"), set()
    shortest, longest = _SECONDS_BETWEEN
    while True:
        begin = time.thread_time()
        for process in launcher_process().children(recursive=True):
            with contextlib.suppress(psutil.Error, OSError):  # The process has just ended.
                words = process.cmdline()  # A process that has ended has none.
                if (
                    words
                    and not child.is_asked(words)
                    and process not in missed
                    and _is_missed(process, name)
                ):
                    missed.add(process)
                    command = screen.shortened(" ".join(words[1:]) or words[0], 40)
                    folder.add(Gap(f"a child ({command}) may have run TensorFlow without samebits"))
        time.sleep(min(max(50 * (time.thread_time() - begin), shortest), longest))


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
