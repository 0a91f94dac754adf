"""Under `samebits compare`, saves the last value of each of the program's variables.

An eager variable is saved once it has been dropped, or at exit, and a Session's when that closes.
Each process that has any writes two files: the values, and an index with a line of JSON for each.
The index ends with END only if the process got to save them all. comparing/outcome.py reads both.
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
from typing import Any, Callable, Iterator, NamedTuple

END = "end"
INDEX_SUFFIX, VALUES_SUFFIX = ".index", ".values"


class _Eager(NamedTuple):
    """What keeps a variable's value readable after the program has dropped the variable."""

    name: str
    handle: Any
    dtype: Any
    deleter: Any  # up to TensorFlow 2.6, it destroys the value when it goes
    watcher: weakref.ref[Any]


class _Keeper:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.start_afresh()

    def start_afresh(self) -> None:
        """In a forked child too, whose parent saves what it inherited."""
        self._lock = threading.RLock()
        self._stem = self._folder / f"{time.monotonic_ns():020}-{os.getpid()}"
        self._eager: dict[int, _Eager] = {}
        self._dropped: list[int] = []
        self._sessions: dict[int, weakref.ref[Any]] = {}
        self._has_begun = self._has_failed = False

    def add_variable(self, variable: Any) -> None:
        key, dropped = id(variable._handle), self._dropped
        with self._lock:
            if key not in self._eager:
                self._begin()
                watcher = weakref.ref(variable, lambda _: dropped.append(key))
                name = variable._handle_name.rpartition(":")[0]
                deleter = getattr(variable, "_handle_deleter", None)
                self._eager[key] = _Eager(name, variable._handle, variable._dtype, deleter, watcher)
            # Here, since the collector may run in the middle of any of TensorFlow's work.
            while dropped:
                self._save_eager(self._eager.pop(dropped.pop(0)))

    def add_session(self, session: Any) -> None:
        with self._lock:
            self._begin()
            self._sessions[id(session)] = weakref.ref(session)

    def save_session(self, session: Any) -> None:
        with self._lock:
            if self._sessions.pop(id(session), None) is None:
                return
            with self._noting_failure("a Session's variables"):
                reads = {op.name: _read_of(op) for op in _variables_in(session.graph)}
                for name in [name for name, read in reads.items() if read is None]:
                    self._note({"unread": name, "why": "its graph has no op that reads it"})
                    del reads[name]
                for name, value in _fetched(session, list(reads.items())):
                    self._save(name, value)

    def finish(self) -> None:
        with self._lock:
            for session in filter(None, [watcher() for watcher in self._sessions.values()]):
                self.save_session(session)
            for variable in list(self._eager.values()):
                self._save_eager(variable)
            self._eager.clear()
            self._dropped.clear()
            if self._has_begun and not self._has_failed:
                self._note(END)

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._note(None)

    def _save_eager(self, variable: _Eager) -> None:
        import tensorflow as tf
        from tensorflow.python.eager import context

        with self._noting_failure(variable.name), context.eager_mode(), tf.device(None):
            if tf.raw_ops.VarIsInitializedOp(resource=variable.handle).numpy():
                value = tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=variable.dtype)
                self._save(variable.name, value.numpy())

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


def _variables_in(graph: Any) -> list[Any]:
    kinds = ("VarHandleOp", "VariableV2", "Variable")
    return [op for op in graph.get_operations() if op.type in kinds]


def _read_of(variable: Any) -> Any:
    """One that the graph has already, since it may be finalized, and that sets nothing else off."""
    if variable.type != "VarHandleOp":
        return variable.outputs[0]
    for op in variable.outputs[0].consumers():
        if op.type == "ReadVariableOp" and not op.control_inputs:
            return op.outputs[0]
    return None


def _fetched(session: Any, reads: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Of those that have a value. All at once if it can, because each run compiles a graph."""
    import tensorflow as tf

    if not reads:
        return
    try:
        yield from zip(dict(reads), session.run([read for _, read in reads]))
    except (tf.errors.FailedPreconditionError, tf.errors.NotFoundError):
        middle = len(reads) // 2
        for half in (reads[:middle], reads[middle:]) if middle else ():
            yield from _fetched(session, half)


def _after(owner: Any, method: str, then: Callable[[Any], None]) -> None:
    original = getattr(owner, method)

    def both(self: Any, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)
        then(self)

    setattr(owner, method, both)


def _before(owner: Any, name: str, first: Callable[[Any], None]) -> None:
    original = getattr(owner, name)

    def both(argument: Any) -> None:
        first(argument)
        original(argument)

    setattr(owner, name, both)


def keep_in(folder: Path) -> None:
    """Call it once TensorFlow is imported, so that this runs before its exit handlers."""
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.framework.ops import EagerTensor
    from tensorflow.python.ops import resource_variable_ops

    keeper = _Keeper(folder)

    def on_variable(variable: Any) -> None:
        is_an_assignment = isinstance(variable, resource_variable_ops._UnreadVariable)
        if isinstance(variable._handle, EagerTensor) and not is_an_assignment:
            keeper.add_variable(variable)

    _after(resource_variable_ops.BaseResourceVariable, "__init__", on_variable)
    _after(BaseSession, "__init__", keeper.add_session)
    _before(BaseSession, "close", keeper.save_session)
    _before(os, "_exit", lambda status: keeper.finish())  # as multiprocessing's workers end
    atexit.register(keeper.finish)
    os.register_at_fork(after_in_child=keeper.start_afresh)
