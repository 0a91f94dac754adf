"""How samebits speaks from inside a program.

Under `samebits run`, the launcher does the printing, because the program may have closed its
standard error and opened a file of its own there. Messages reach the launcher through a named
pipe, which works even when the disk is full.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from pathlib import Path
from typing import Any, Callable, Iterator

from samebits.base import screen
from samebits.base.errors import SamebitsError
from samebits.base.settings import read as read_settings

_PIPE = "messages"
_SAY, _WARN, _GAP, _NOTE, _STOP, _END = "say", "warn", "gap", "note", "stop", "end"
_warnings: set[str] = set()
# Each is a reason why an audit of this process must count as incomplete.
gaps: list[str] = []


def say(text: str) -> None:
    if not _tell_launcher(_SAY, text):
        print(f"samebits: {text}", file=sys.stderr, flush=True)


def warn_once(text: str) -> None:
    """Once in this process, and under `samebits run` once in all the processes of the program."""
    if text not in _warnings:
        _warnings.add(text)
        if not _tell_launcher(_WARN, text):
            say(f"warning: {text}")


def note_gap(reason: str) -> None:
    """Makes every audit of this process incomplete, for that reason."""
    if reason not in gaps:
        gaps.append(reason)
        _tell_launcher(_GAP, reason)


def note(facts: dict[str, Any]) -> None:
    """Gives the launcher something for its audit, such as the line that a node comes from."""
    _tell_launcher(_NOTE, json.dumps(facts))


@contextlib.contextmanager
def stopping_the_program() -> Iterator[None]:
    """Under `samebits run`, a SamebitsError in the block ends the whole program with status 2.

    An exception would not: the program might take it for a missing TensorFlow and go on, a thread
    would end alone, and a pool would replace its worker for ever. So the launcher is told.
    """
    try:
        yield
    except SamebitsError as error:
        if not _tell_launcher(_STOP, str(error)):
            raise
        raise SystemExit(2) from None


def _tell_launcher(kind: str, text: str) -> bool:
    """Returns False if this process has no launcher."""
    folder = read_settings().run_folder
    if folder:
        with contextlib.suppress(OSError):  # The launcher has ended, or its folder has gone.
            # Without O_NONBLOCK, this would wait for ever once the launcher has ended.
            pipe = os.open(Path(folder) / _PIPE, os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(pipe, True)
            with open(pipe, "wb") as file:
                file.write(_encoded(kind, text))
    return bool(folder)


def _encoded(kind: str, text: str) -> bytes:
    return f"{kind} {text}".replace("\n", "\0").encode(errors="replace") + b"\n"


def show(text: str) -> None:
    """For the launcher, whose standard error may be closed."""
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write(f"samebits: {screen.printable_lines(text)}\n".encode())


class Inbox:
    """The launcher's end of the pipe. A thread prints what comes, until `close`."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / _PIPE
        os.mkfifo(self.path)
        # Open for writing too, so that the pipe does not end when a writer closes it.
        self._pipe = os.open(self.path, os.O_RDWR)
        self.must_stop = False
        self.notes: list[dict[str, Any]] = []

    def start(self, stop_the_program: Callable[[], None]) -> None:
        self._thread = threading.Thread(target=self._read, args=[stop_the_program], daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Returns once all that was sent so far has been dealt with."""
        os.write(
            self._pipe, b"\n" + _encoded(_END, "")
        )  # A killed writer may have left half a line.
        self._thread.join()

    def _read(self, stop_the_program: Callable[[], None]) -> None:
        with open(self._pipe, encoding="utf-8", errors="replace", newline="\n") as lines:
            for line in lines:
                kind, _, text = line[:-1].replace("\0", "\n").partition(" ")
                if kind == _END:
                    return
                if kind == _SAY:
                    show(text)
                elif kind == _WARN and text not in _warnings:
                    _warnings.add(text)
                    show(f"warning: {text}")
                elif kind == _GAP:
                    note_gap(text)  # which also tells a `samebits run` round this one
                elif kind == _NOTE:
                    # Two processes may interleave very long lines, which then are no valid JSON.
                    with contextlib.suppress(ValueError):
                        self.notes.append(json.loads(text))
                        note(self.notes[-1])
                elif kind == _STOP and not self.must_stop:
                    self.must_stop = True
                    show(text)
                    stop_the_program()
