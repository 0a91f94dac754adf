"""Under `samebits compare`, saves the last value of each of the program's variables.

An eager variable is saved once it has been dropped, or at exit, and a Session's when that closes.
Each process that has any writes two files: the values, and an index with a line of JSON for each.
The index ends with END only if the process got to save them all. compare/outcome.py reads both.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import json
import os
import threading
import time
import weakref
from pathlib import Path
from typing import Any, Callable, Iterator

from samebits.tf import installed, patches, repeatable, sessions

END = "end"
INDEX_SUFFIX, VALUES_SUFFIX = ".index", ".values"


class _Keeper:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.start_afresh()

    def start_afresh(self) -> None:
        """In a forked child too, whose parent saves what it inherited."""
        self._lock = threading.RLock()
        self._stem = self._folder / f"{time.monotonic_ns():020}-{os.getpid()}"
        self._eager: dict[int, tuple[repeatable.EagerVariable, weakref.ref[Any]]] = {}
        self._dropped: list[int] = []
        self._sessions: dict[int, weakref.ref[Any]] = {}
        self._has_begun = self._has_failed = False

    def add_variable(self, variable: Any, readable: repeatable.EagerVariable) -> None:
        key, dropped = id(readable.handle), self._dropped
        with self._lock:
            if key not in self._eager:
                self._begin()
                self._eager[key] = readable, weakref.ref(variable, lambda _: dropped.append(key))
            # Here, since the collector may run in the middle of any of TensorFlow's work.
            while dropped:
                self._save_eager(self._eager.pop(dropped.pop(0))[0])

    def add_session(self, session: Any) -> None:
        with self._lock:
            self._begin()
            self._sessions[id(session)] = weakref.ref(session)

    def save_session(self, session: Any) -> None:
        with self._lock:
            if self._sessions.pop(id(session), None) is None:
                return
            with self._noting_failure("a Session's variables"):
                ops = session.graph.get_operations()
                reads = {
                    op.name: sessions.read_of(op) for op in ops if op.type in sessions.VARIABLE_OPS
                }
                for name in [name for name, read in reads.items() if read is None]:
                    self._note({"unread": name, "why": "its graph has no op that reads it"})
                    del reads[name]
                for name, value in _fetched(session, list(reads.items())):
                    self._save(name, value)

    def finish(self) -> None:
        with self._lock:
            for session in filter(None, [watcher() for watcher in self._sessions.values()]):
                self.save_session(session)
            for variable, _ in list(self._eager.values()):
                self._save_eager(variable)
            self._eager.clear()
            self._dropped.clear()
            if self._has_begun and not self._has_failed:
                self._note(END)

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._note(None)

    def _save_eager(self, variable: repeatable.EagerVariable) -> None:
        with self._noting_failure(variable.name):
            value = variable.value()
            if value is not None:
                self._save(variable.name, value)

    def _save(self, name: str, value: Any) -> None:
        import numpy as np

        array = np.asarray(value, object if isinstance(value, bytes) else None)
        data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        with open(self._stem.with_suffix(VALUES_SUFFIX), "ab") as file:
            start = file.tell()
            file.write(data)
        entry = {"name": name, "dtype": array.dtype.name, "shape": array.shape}
        self._note(
            {**entry, "start": start, "size": len(data), "digest": hashlib.sha256(data).hexdigest()}
        )

    @contextlib.contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        """Nothing that goes wrong here may reach the program."""
        try:
            yield
        except Exception as error:
            self._note({"unread": name, "why": str(error).partition("\n")[0]})

    def _note(self, entry: object) -> None:
        try:
            with open(self._stem.with_suffix(INDEX_SUFFIX), "a") as file:
                file.write("" if entry is None else json.dumps(entry) + "\n")
        except OSError:
            self._has_failed = True


def _fetched(session: Any, reads: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Of those that have a value. All at once if it can, because each run compiles a graph."""
    errors = installed.tensorflow().errors
    if not reads:
        return
    try:
        yield from zip(dict(reads), session.run([read for _, read in reads]))
    except (errors.FailedPreconditionError, errors.NotFoundError):
        middle = len(reads) // 2
        for half in (reads[:middle], reads[middle:]) if middle else ():
            yield from _fetched(session, half)


def keep_in(folder: Path) -> None:
    """Call it once TensorFlow is imported, so that this runs before its exit handlers."""
    keeper = _Keeper(folder)
    repeatable.watch_variables(keeper.add_variable, keeper.add_session, keeper.save_session)

    def finish_and_exit(exit_at_once: Callable[[int], None], status: int) -> None:
        keeper.finish()
        exit_at_once(status)

    patches.wrap(os, "_exit", finish_and_exit)  # multiprocessing's workers end this way.
    atexit.register(keeper.finish)
    os.register_at_fork(after_in_child=keeper.start_afresh)
