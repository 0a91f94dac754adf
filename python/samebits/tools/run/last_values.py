"""Under `samebits compare`, saves the last value of each of the program's variables.

An eager variable is saved once it has been dropped, or at exit, and a Session's when that closes.
Each process that has any writes two files: the values, and an index with a line of JSON for each.
The index ends with END only if the process got to save them all. compare/variables.py reads both.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import hashlib
import json
import os
import threading
import time
import weakref
from collections import Counter
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

from samebits.base import messages
from samebits.tf import glue, installed, patches, repeatable, sessions

END = "end"
INDEX_SUFFIX, VALUES_SUFFIX = ".index", ".values"
# Two more files in the same folder: when the rule sets first differed, and that the program hangs.
FIRST_DIFFERENCE, STALLED = "first-difference", "stalled"
_STALL_SECONDS = 5
_STATEFUL_OPS = {"LookupTableInsert": "a lookup table", "QueueEnqueue": "a queue"}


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
        self._stem = self._folder / f"{time.monotonic_ns():020}-{os.getpid()}"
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
            self._note({"other_state": what})

    def save_session(self, session: Any) -> None:
        with self._lock:
            if self._sessions.pop(id(session), None) is None:
                return
            with self._noting_failure("a Session's variables"):
                ops, reads = session.graph.get_operations(), []
                for op in (op for op in ops if op.type in sessions.VARIABLE_OPS):
                    read = sessions.read_of(op)
                    if read is None:
                        self._note({"unread": op.name, "why": "its graph has no op that reads it"})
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
                self._note(END)

    def _numbered(self, name: str) -> str:
        """Only the main thread makes variables in the same order in every run."""
        if threading.current_thread() is not threading.main_thread():
            return name
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name} #{self._names[name]}"

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._note(None)

    def _save_eager(self, variable: _Eager, is_a_copy: bool = False) -> None:
        with self._noting_failure(variable.name):
            value = variable.readable.value()
            if value is not None:
                self._save(variable.name, value, is_a_copy)

    def _save(self, name: str, value: Any, is_a_copy: bool = False) -> None:
        import numpy as np

        array = np.asarray(value, object if isinstance(value, bytes) else None)
        data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        with open(self._stem.with_suffix(VALUES_SUFFIX), "ab") as file:
            start = file.tell()
            file.write(data)
        entry = {"name": name, "dtype": array.dtype.name, "shape": array.shape, "start": start}
        digest = hashlib.sha256(data).hexdigest()
        self._note({**entry, "size": len(data), "digest": digest, "is_a_copy": is_a_copy})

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
        except OSError as error:
            messages.note_gap(f"its variables could not be saved ({error.strerror}); set TMPDIR")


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


class _StallWatch:
    """Python code that TensorFlow calls holds one of its threads. If that is the only one, and the
    code waits for more of TensorFlow's work, the program hangs. This leaves word of that."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._running: set[object] = set()
        self._thread: threading.Thread | None = None

    def around(self, callback: Callable[..., Any], *arguments: Any) -> Any:
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._watch, daemon=True)
            self._thread.start()
        token = object()
        self._running.add(token)
        try:
            return callback(*arguments)
        finally:
            self._running.discard(token)

    def _watch(self) -> None:
        while True:
            running, start = set(self._running), time.process_time()
            time.sleep(_STALL_SECONDS)
            is_idle = time.process_time() - start < 0.05 * _STALL_SECONDS
            if is_idle and running & self._running:
                with contextlib.suppress(OSError):
                    (self._folder / STALLED).touch()


def keep_in(folder: Path) -> None:
    """Call it once TensorFlow is imported, so that this runs before its exit handlers."""
    keeper = _Keeper(folder)
    repeatable.watch_variables(keeper.add_variable, keeper.add_session, keeper.save_session)
    repeatable.watch_other_state(keeper.add_other_state)
    repeatable.watch_callbacks(_StallWatch(folder).around)
    if not hasattr(ctypes.CDLL(None), "samebits_watches_files"):
        messages.note_gap("a process dropped LD_PRELOAD, so the files that it wrote were not seen")

    def finish_and_exit(exit_at_once: Callable[[int], None], status: int) -> None:
        keeper.finish()
        exit_at_once(status)

    patches.wrap(os, "_exit", finish_and_exit)  # multiprocessing's workers end this way.
    atexit.register(keeper.finish)
    os.register_at_fork(after_in_child=keeper.start_afresh)
