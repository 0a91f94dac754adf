"""The references, from a clean child process.

After a takeover TensorFlow's own kernel is out of reach, and a check would compare ours with
itself. The child also starts with the processor's default floating-point flags.
"""

from __future__ import annotations

import socket
import subprocess
import tempfile
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from samebits.errors import SamebitsError
from samebits.launching import environment
from samebits.native import Op
from samebits.parity.cases import Case
from samebits.parity.formats import Array, Format


class Question(NamedTuple):
    op: Op
    form: Format
    semantics: str
    case: Case
    # Whether to hold TensorFlow's result against the NumPy statement too, which is slower.
    cross_check: bool = True


class Answer(NamedTuple):
    bits: Array
    from_tensorflow: bool  # or else all of it is from the NumPy statement of the rules
    # Elements where this TensorFlow departs from its own rule. `bits` follows the rule there.
    departures: int
    tensorflow_version: str


class Reference:
    """Use as a context manager. The child works on a question while the caller does its part."""

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        start = "from samebits.parity.reference_child import serve; serve()"
        with theirs:
            self._child = subprocess.Popen(
                environment.python_command(start),
                env=environment.clean(),
                stdin=theirs.fileno(),
                stdout=self._log,
                stderr=self._log,
            )
        self._connection = Connection(ours.detach())

    def __enter__(self) -> Reference:
        return self

    def __exit__(self, *exception: object) -> None:
        self._child.kill()
        self._child.wait()
        self._connection.close()
        self._log.close()

    def ask(self, question: Question) -> None:
        self._talk(self._connection.send, question)

    def answer(self) -> Answer:
        answer: Answer = self._talk(self._connection.recv)
        return answer

    def _talk(self, step: Any, *arguments: object) -> Any:
        try:
            return step(*arguments)
        except (EOFError, OSError):
            status = self._child.wait()
            self._log.seek(0)
            raise SamebitsError(
                f"The process that computes the references ended with status {status}:\n"
                + self._log.read().decode(errors="replace")[-2000:]
            ) from None
