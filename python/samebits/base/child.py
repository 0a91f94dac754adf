"""Asks a child process to call our functions. If it crashes or hangs, that is an error.

The child has TensorFlow's own kernels, no open NPU, and the processor's default floating-point
flags, whatever this process has done. Functions, arguments and results travel by pickle.
"""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection
from typing import Any, Callable, Mapping, TypeVar

from samebits.base import settings
from samebits.base.errors import SamebitsError

TIMEOUT_SECONDS = 600
_Result = TypeVar("_Result")
_Child = TypeVar("_Child", bound="Child")

# The current folder leaves the path, because a user's file there could shadow any module. This
# package is loaded by its location, and the folder round it comes last: that is often
# site-packages, where a backport such as enum34 would shadow the standard library.
_START = """import sys
sys.path[:] = [*filter(None, sys.path), sys.argv[1]]
from importlib import machinery, util
spec = machinery.PathFinder.find_spec("samebits", sys.argv[1:2])
sys.modules["samebits"] = util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["samebits"])
from samebits.base import imports
imports.prefer_libraries()
from {0.__module__} import {0.__name__}
{0.__name__}(*sys.argv[2:])
"""


def command(function: Callable[..., object], *arguments: str) -> list[str]:
    """The command that calls a module's function in a new Python, with this very samebits."""
    return [sys.executable, "-c", _START.format(function), str(settings.PACKAGE.parent), *arguments]


def is_asked(words: list[str]) -> bool:
    """Whether a process with this command line is a Child, which runs nothing of the user's."""
    return words[1:3] == command(serve)[1:3]


class Child:
    """A context manager. The child works on what was submitted while the caller does its part.

    Args:
        what: Names the child's job in an error, as in "Opening the NPU".
        fix: Ends that error.
        environment: Changes to the child's environment. None removes a variable.
        cwd: The folder that it works in.
        seconds: How long a call may take, if not TIMEOUT_SECONDS.
    """

    def __init__(
        self,
        what: str,
        fix: str = "Please report this.",
        environment: Mapping[str, str | None] | None = None,
        cwd: str | None = None,
        seconds: float | None = None,
    ) -> None:
        self._what, self._fix, self._pending = what, fix, 0
        self._seconds = seconds or TIMEOUT_SECONDS
        merged = {**settings.for_a_clean_child(), **(environment or {})}
        ours, theirs = socket.socketpair()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                command(serve),
                env={name: value for name, value in merged.items() if value is not None},
                cwd=cwd,
                stdin=theirs.fileno(),
                stdout=self._output,
                stderr=self._output,
            )
        self._connection, self.pid = Connection(ours.detach()), self._process.pid

    def __enter__(self: _Child) -> _Child:
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()
        self._output.close()

    def submit(self, function: Callable[..., object], *arguments: object) -> None:
        """Has the child call a module's function, and does not wait for it."""
        self._pending += 1
        with contextlib.suppress(OSError):  # The child has ended, and result() says how.
            self._connection.send((function, arguments))

    def result(self) -> Any:
        """That of the last call. Raises the SamebitsError of any call, or one for a crash."""
        while self._pending:
            self._pending -= 1
            reply = self._receive()
            if isinstance(reply, SamebitsError):
                raise reply
        return reply

    def kill(self) -> None:
        self._process.kill()

    def finish(self) -> None:
        """Lets the child exit by itself, as one that has opened the NPU must."""
        self._connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(self._seconds)

    def _receive(self) -> Any:
        deadline = time.monotonic() + self._seconds
        with contextlib.suppress(EOFError, OSError):
            # The child's own children may keep the connection open, so also ask whether it has
            # ended.
            while not self._connection.poll(0.1) and self._process.poll() is None:
                if time.monotonic() > deadline:
                    self._process.kill()
                    raise SamebitsError(
                        f"{self._what} did not end in {self._seconds} s. {self._fix}"
                    )
            if self._connection.poll():
                return self._connection.recv()
        self.finish()
        self._output.seek(0)
        output = self._output.read().decode(errors="replace").strip()[-6000:]
        lines = [f"{self._what} ended with {ending(self._process.returncode)}.", output, self._fix]
        raise SamebitsError("\n".join(filter(None, lines)))


def ending(status: int) -> str:
    """Such as "status 1" or "SIGKILL"."""
    return {-int(s): s.name for s in signal.Signals}.get(status, f"status {status}")


def ask(what: str, function: Callable[..., _Result], *arguments: object, **options: Any) -> _Result:
    """The result of one call, in a Child of its own, which `what` and `options` describe."""
    with Child(what, **options) as child:
        child.submit(function, *arguments)
        try:
            return child.result()
        finally:
            child.finish()


def serve() -> None:
    """The child's side."""
    connection = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with contextlib.suppress(EOFError):
        while True:
            function, arguments = connection.recv()
            try:
                connection.send(function(*arguments))
            except SamebitsError as error:
                connection.send(error)
