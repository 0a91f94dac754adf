"""A small process beside the launcher, for what the launcher cannot find out or do itself.

- A signal to the whole job, such as Ctrl-C, has reached the program already. One to the launcher
  alone must be passed on. They look alike, but only the first reaches the sentinel too.
- A stopped launcher can neither stop the program nor see it continue.
- A killed launcher cannot clean up.
"""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import signal
import socket
import struct
import subprocess

import psutil

from samebits.base import child, settings

_POLL_SECONDS = 0.1
_QUESTION = struct.Struct("iid")  # a signal's number, its sender, and how long to wait for it
_FOLLOWING = 0  # sent in place of a signal's number


class Sentinel:
    """Make it while every signal is blocked, so that it collects them and none harms it."""

    def __init__(self, program: int, command: list[str], folder: str) -> None:
        self._socket, theirs = socket.socketpair()
        python, _, code, *arguments = child.command(_serve, str(os.getpid()), str(program), folder)
        # The sentinel's command line shows the program's name and arguments, and nothing of ours.
        # So a `pkill` by name hits both the program and the sentinel, or neither.
        code = f"import sys; sys.argv[1:] = {arguments!r}\n{code}"
        with theirs:
            self._process = subprocess.Popen(
                [python, "-c", "import os; exec(os.environ['SENTINEL'])", *command[1:]],
                env={**settings.for_a_clean_child(), "SENTINEL": code},
                stdin=theirs.fileno(),
                stderr=subprocess.DEVNULL,
            )
        self.pid = self._process.pid

    def also_got(self, number: int, sender: int, seconds: float) -> bool:
        with contextlib.suppress(OSError):
            self._socket.sendall(_QUESTION.pack(number, sender, seconds))
            return self._socket.recv(1) == b"\1"
        return False

    def expect_a_stop(self) -> None:
        """The launcher is about to stop because the program has, and must go on when that does."""
        self.also_got(_FOLLOWING, 0, 0)

    def dismiss(self) -> None:
        self._process.kill()
        self._process.wait()


def _serve(launcher: str, program: str, folder: str) -> None:
    with contextlib.suppress(OSError):
        _answer(socket.socket(fileno=0), int(launcher), int(program))
    shutil.rmtree(folder, ignore_errors=True)


def _answer(connection: socket.socket, launcher: int, program: int) -> None:
    """Until the launcher has gone. It polls, because no event says that a parent has stopped."""
    is_following = False
    while True:
        if select.select([connection], [], [], _POLL_SECONDS)[0]:
            question = connection.recv(_QUESTION.size)
            if not question:
                return
            number, sender, seconds = _QUESTION.unpack(question)
            is_following = number == _FOLLOWING
            got = None if is_following else signal.sigtimedwait([number], seconds)
            # One from another sender is left over from a signal that never reached the launcher.
            connection.sendall(bytes([got is not None and got.si_pid == sender]))
        elif is_stopped(launcher) and not is_stopped(program):
            with contextlib.suppress(OSError):
                os.kill(
                    *((launcher, signal.SIGCONT) if is_following else (program, signal.SIGSTOP))
                )


def is_stopped(process: int) -> bool:
    try:
        return bool(psutil.Process(process).status() == psutil.STATUS_STOPPED)
    except psutil.Error:
        return False
