"""Notices the processes of an audited program that load TensorFlow without our hook.

That happens under `python -I`, `-E` or `-S`, without PYTHONPATH, or behind another tool's
sitecustomize. No event tells of it, so a thread looks. Importing TensorFlow takes longer than the
time between two looks.

Under pytest the thread shares its process with tests that mock `open` and `os`, and count the
calls. So it reads /proc through functions that it took beforehand, and not through psutil.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from io import FileIO
from os import listdir, readlink
from time import sleep, thread_time

from samebits.base import child, screen
from samebits.base.messages import Gap
from samebits.native import table
from samebits.native.run_folder import RunFolder

_TENSORFLOW = b"libtensorflow_framework"
# The least and the most time between two looks. The most is for a machine on which a look is slow.
_SECONDS_BETWEEN = (0.1, 0.5)
_GRACE_LOOKS, _GRACE_PAUSE = 100, 0.02


class Lookout:
    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._has_stopped = folder, threading.Event()
        self._missed: set[str] = set()
        self._earlier = set(listdir("/proc"))
        self._thread = threading.Thread(target=self._keep_looking, daemon=True)
        # The thread must not take a signal that the program has blocked in its own threads.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, range(1, 32))
        try:
            signal.pthread_sigmask(signal.SIG_BLOCK, range(signal.SIGRTMIN, signal.NSIG))
            self._thread.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def stop(self) -> None:
        """A new child that is still busy may be about to load TensorFlow, so it gets some time."""
        for _ in range(_GRACE_LOOKS):
            if not any(map(_is_busy, set(self._family()) - self._earlier)):
                break
            sleep(_GRACE_PAUSE)
        else:
            self._folder.add(Gap("a child process was still at work when the audit ended"))
        self._has_stopped.set()
        self._thread.join()

    def _keep_looking(self) -> None:
        shortest, longest = _SECONDS_BETWEEN
        while True:
            begin = thread_time()
            self._look()
            if self._has_stopped.wait(min(max(50 * (thread_time() - begin), shortest), longest)):
                return self._look()

    def _look(self) -> None:
        # The hook maps the table before TensorFlow loads. A fork keeps it, and an exec does not.
        name = os.fsencode(f"{self._folder.path.name}/{table.FILE}")
        for process in set(self._family()) - self._missed:
            with contextlib.suppress(OSError):  # The process has just ended.
                # A process that has ended has no words.
                words = os.fsdecode(_read(process, "cmdline")).split("\0")[:-1]
                if words and not child.is_asked(words) and _is_missed(process, name):
                    self._missed.add(process)
                    command = screen.shortened(" ".join(words[1:]) or words[0], 40)
                    reason = f"a child ({command}) may have run TensorFlow without samebits"
                    self._folder.add(Gap(reason))

    def _family(self) -> list[str]:
        """This process's descendants. An orphan is known by the folder in its environment."""
        children: dict[str, list[str]] = {}
        orphans, name = [], os.fsencode(self._folder.path.name)
        for process in filter(str.isdigit, listdir("/proc")):
            with contextlib.suppress(OSError, IndexError):
                children.setdefault(_status(process)[1].decode(), []).append(process)
                if process not in self._earlier and name in _read(process, "environ"):
                    orphans.append(process)
        # In a container, the number that /proc knows this process by may not be its own.
        found = [readlink("/proc/self"), *orphans]
        for process in found:
            found += children.pop(process, [])
        return found[1:]


def _read(process: str, part: str) -> bytes:
    with FileIO(f"/proc/{process}/{part}") as file:
        return file.readall()


def _status(process: str) -> list[bytes]:
    """Its state, its parent, and more."""
    return _read(process, "stat").rpartition(b")")[2].split()


def _is_busy(process: str) -> bool:
    try:
        return _status(process)[:1] in ([b"R"], [b"D"])
    except OSError:
        return False


def _is_missed(process: str, table_name: bytes) -> bool:
    def lacks_the_table() -> bool:
        mappings = _read(process, "maps")
        return _TENSORFLOW in mappings and table_name not in mappings

    try:
        # The mappings are read twice, because the list can be cut short if the process ends
        # meanwhile.
        return lacks_the_table() and lacks_the_table()
    except PermissionError:  # as under sudo
        return _read(process, "comm").startswith(b"python") and bool(_read(process, "cmdline"))
