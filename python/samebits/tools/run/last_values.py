"""Under `samebits compare`, saves the last value of each of the program's variables.

An eager variable is saved once it has been dropped, or at exit, and a Session's when that closes.
compare/variables.py reads them.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import os
import threading
import time
import weakref
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

from samebits.base import events
from samebits.tf import glue, installed, patches, repeatable, sessions

BEGAN, FINISHED, UNREAD, OTHER_STATE = "began", "finished", "unread", "other state"
_STATEFUL_OPS = {"LookupTableInsert": "a lookup table", "QueueEnqueue": "a queue"}


class Saved(NamedTuple):
    payload: str  # Each process has one, and their names sort by time.
    dtype: str
    shape: list[int]
    start: int  # in bytes, as is `size`
    size: int
    digest: str
    is_a_copy: bool  # that a forked worker had of its parent's variable
    name: str


class Saving(NamedTuple):
    """A process that `BEGAN` and has not `FINISHED` was killed."""

    kind: str
    text: str


class _Eager(NamedTuple):
    name: str
    readable: repeatable.EagerVariable
    watcher: weakref.ref[Any]


class _Keeper:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: Counter[str] = Counter()
        self._eager: dict[int, _Eager] = {}
        self._inherited: list[_Eager] = []
        self._dropped: list[int] = []
        self.start_afresh()

    def start_afresh(self) -> None:
        """In a forked child too."""
        self._lock = threading.RLock()
        self._payload = f"values-{time.monotonic_ns():020}-{os.getpid()}"
        self._inherited += [one for one in self._eager.values() if one.watcher() is not None]
        self._eager, self._dropped = {}, []
        self._sessions: dict[int, weakref.ref[Any]] = {}
        self._has_begun, self._counts_at_start = False, _own_counts()

    def add_variable(self, variable: Any, readable: repeatable.EagerVariable) -> None:
        key, dropped = id(readable.handle), self._dropped
        with self._lock:
            if key not in self._eager:
                self._begin()
                watcher = weakref.ref(variable, lambda _: dropped.append(key))
                self._eager[key] = _Eager(self._numbered(readable.name), readable, watcher)
            # Dropped variables are saved here and not in the weak reference's callback, which the
            # garbage collector may call in the middle of TensorFlow's work.
            while dropped:
                self._save_eager(self._eager.pop(dropped.pop(0)))

    def add_session(self, session: Any) -> None:
        with self._lock:
            self._begin()
            self._sessions[id(session)] = weakref.ref(session)

    def add_other_state(self, what: str) -> None:
        with self._lock:
            self._begin()
            self._note(OTHER_STATE, what)

    def save_session(self, session: Any) -> None:
        with self._lock:
            if self._sessions.pop(id(session), None) is None:
                return
            with self._noting_failure("a Session's variables"):
                ops, reads = session.graph.get_operations(), []
                for op in (op for op in ops if op.type in sessions.VARIABLE_OPS):
                    read = sessions.read_of(op)
                    if read is None:
                        self._note_unread(op.name, "its graph has no op that reads it")
                    else:
                        reads.append((self._numbered(op.name), read))
                for name, value in _fetched(session, reads):
                    self._save(name, value)
                # An imported graph has no Python objects for its tables and queues, so its ops are
                # searched.
                for start, what in _STATEFUL_OPS.items():
                    if any(op.type.startswith(start) for op in ops):
                        self.add_other_state(what)

    def finish(self) -> None:
        with self._lock:
            for session in filter(None, [watcher() for watcher in self._sessions.values()]):
                self.save_session(session)
            for variable in list(self._eager.values()):
                self._save_eager(variable)
            # A forked worker that has run our ops may have trained its copy of a variable.
            if self._inherited and _own_counts() > self._counts_at_start:
                self._begin()
                for variable in self._inherited:
                    self._save_eager(variable, is_a_copy=True)
            self._eager, self._inherited, self._dropped = {}, [], []
            if self._has_begun:
                self._has_begun = False
                self._note(FINISHED, self._payload)

    def _numbered(self, name: str) -> str:
        """Only the main thread makes variables in the same order in every run."""
        if threading.current_thread() is not threading.main_thread():
            return name
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name} #{self._names[name]}"

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._note(BEGAN, self._payload)

    def _save_eager(self, variable: _Eager, is_a_copy: bool = False) -> None:
        with self._noting_failure(variable.name):
            value = variable.readable.value()
            if value is not None:
                self._save(variable.name, value, is_a_copy)

    def _save(self, name: str, value: Any, is_a_copy: bool = False) -> None:
        import numpy as np

        array = np.asarray(value, object if isinstance(value, bytes) else None)
        data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        with open(self._folder / self._payload, "ab") as file:
            start = file.tell()
            file.write(data)
        where = self._payload, array.dtype.name, list(array.shape), start, len(data)
        events.append(
            self._folder, Saved(*where, hashlib.sha256(data).hexdigest(), is_a_copy, name)
        )

    @contextlib.contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        """Nothing that goes wrong here may reach the program."""
        try:
            yield
        except Exception as error:
            self._note_unread(name, str(error).partition("\n")[0])

    def _note_unread(self, name: str, why: str) -> None:
        self._note(UNREAD, f"{name} could not be read: {why}")

    def _note(self, kind: str, text: str) -> None:
        events.append(self._folder, Saving(kind, text))


def _own_counts() -> int:
    return int(glue.load().library.samebits_tf_own_counts())


def _fetched(session: Any, reads: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Of those that have a value. All at once if it can, because each run compiles a graph."""
    errors = installed.tensorflow().errors
    if not reads:
        return
    try:
        yield from zip([name for name, _ in reads], session.run([read for _, read in reads]))
    except (errors.FailedPreconditionError, errors.NotFoundError):
        middle = len(reads) // 2
        for half in (reads[:middle], reads[middle:]) if middle else ():
            yield from _fetched(session, half)


def keep_in(folder: Path) -> None:
    """Call it once TensorFlow is imported, so that this runs before its exit handlers."""
    keeper = _Keeper(folder)
    repeatable.watch_variables(keeper.add_variable, keeper.add_session, keeper.save_session)
    repeatable.watch_other_state(keeper.add_other_state)

    def finish_and_exit(exit_at_once: Callable[[int], None], status: int) -> None:
        keeper.finish()
        exit_at_once(status)

    patches.wrap(os, "_exit", finish_and_exit)  # multiprocessing's workers end this way.
    atexit.register(keeper.finish)
    os.register_at_fork(after_in_child=keeper.start_afresh)
