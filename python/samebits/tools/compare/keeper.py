"""Gives each run the files that the first one found, and in the end leaves those that it left.

A process of its own does that, so the files come back even if `compare` is killed.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

from samebits.base import child
from samebits.base.errors import SamebitsError
from samebits.native import cache, toolchain
from samebits.tools.compare.journal import Journal
from samebits.tools.compare.watch import Changed, Watch

_SOURCE = Path(__file__).with_name("file_watch.cc")


class Keeper:
    """Close it to put the files back."""

    def __init__(self, scratch: Path) -> None:
        self._library = scratch / "file_watch.so"
        self._scratch = os.open(scratch, os.O_RDONLY)
        if re.search(r"[\s:]", str(scratch)):  # LD_PRELOAD would split the path there.
            self._library = Path(f"/proc/{os.getpid()}/fd/{self._scratch}/file_watch.so")
        self._library.symlink_to(_library())
        self._child = child.Child("Keeping the program's files", seconds=math.inf)

    def begin(self, folder: Path, is_first: bool, anyway: bool) -> dict[str, str]:
        """Gives what to add to the environment of the run."""
        return {
            **self._ask("begin", str(folder), is_first, anyway),
            "LD_PRELOAD": f"{self._library} {os.environ.get('LD_PRELOAD', '')}".strip(),
        }

    def end(self) -> list[Changed]:
        return self._ask("end")

    def close(self) -> None:
        try:
            self._ask("put_back")
        finally:
            self._child.finish()
            os.close(self._scratch)

    def _ask(self, method: str, *arguments: object) -> Any:
        self._child.submit(_call, method, *arguments)
        return self._child.result()


def _call(method: str, *arguments: object) -> object:
    try:
        return getattr(_files(), method)(*arguments)
    except OSError as error:
        raise SamebitsError(f"Cannot set the program's files aside: {error}. Set TMPDIR.") from None


class _Files:
    def __init__(self) -> None:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        self._copies = tempfile.mkdtemp(prefix="samebits-files-")
        self._watch: Watch | None = None
        self._first = self._journal("before")
        self._to_undo: list[Journal] = []  # the setting aside of the first run, and a later run
        atexit.register(self.put_back)

    def begin(self, folder: str, is_first: bool, anyway: bool) -> dict[str, str]:
        if is_first:  # There may have been an attempt at it.
            for path in self._first.appended:
                self._first.note(path)
            self._first.undo()
            self._first = self._journal("before")
        else:
            if self._to_undo:
                self._to_undo[-1].undo()
            else:
                self._to_undo = [self._journal("after-the-first-run")]
                for path in self._first.before:
                    self._to_undo[0].note(path)
            self._to_undo[1:] = [self._journal("later-run")]
            self._first.undo()  # each time, so that all later runs find one order of ctimes
        self._watch = Watch(folder, [self._first, *self._to_undo][-1], self._first, anyway)
        logs = "".join({f" {one.st_ino % 4096} " for one in self._first.appended.values()})
        return {"WATCH_FILES_FOR_SAMEBITS": self._watch.name, "SHARED_LOGS_FOR_SAMEBITS": logs}

    def end(self) -> list[Changed]:
        watch, self._watch = self._watch, None
        return watch.end() if watch else []

    def put_back(self) -> None:
        atexit.unregister(self.put_back)
        self.end()
        try:
            with contextlib.ExitStack() as undoing:
                for journal in self._to_undo:
                    undoing.callback(journal.undo)
        except OSError as error:
            where = f"Copies are in {self._copies}"
            raise SamebitsError(
                f"Cannot put back the first run's files: {error}. {where}"
            ) from None
        shutil.rmtree(self._copies, ignore_errors=True)

    def _journal(self, name: str) -> Journal:
        shutil.rmtree(f"{self._copies}/{name}", ignore_errors=True)
        return Journal(f"{self._copies}/{name}")


_files = functools.lru_cache(maxsize=None)(_Files)


def _library() -> Path:
    def build(folder: Path) -> None:
        flags = ["-shared", "-fPIC", "-O1", "-w", "-fno-exceptions", "-Wl,--as-needed"]
        flags += ["-fno-delete-null-pointer-checks", "-o", str(folder / "file_watch.so"), "-ldl"]
        toolchain.run([*toolchain.compiler(), _SOURCE, *flags], "the watcher of files")

    key = _SOURCE.read_text() + os.uname().machine
    return cache.built("file-watch", key, "the watcher of files", build) / "file_watch.so"
