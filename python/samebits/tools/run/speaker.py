"""Prints the messages of a program's processes as they come, on the launcher's standard error."""

from __future__ import annotations

import contextlib
import threading
from typing import Callable

from samebits.base import screen
from samebits.base.events import Log
from samebits.base.messages import SAY, STOP, Message

# It polls, because Python has no way to wait for a file to grow.
POLL_SECONDS = 0.05


def show(text: str) -> None:
    """The launcher's standard error may be closed."""
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write(f"samebits: {screen.printable_lines(text)}\n".encode())


class Speaker:
    def __init__(self, log: Log, stop_the_program: Callable[[], None], is_silent: bool) -> None:
        self.must_stop, self._has_ended, self._is_silent = False, threading.Event(), is_silent
        self._thread = threading.Thread(target=self._speak, args=[log, stop_the_program])
        self._thread.daemon = True
        self._thread.start()

    def close(self) -> None:
        """Returns once all that was said so far has been shown."""
        self._has_ended.set()
        self._thread.join()

    def _speak(self, log: Log, stop_the_program: Callable[[], None]) -> None:
        new_messages, shown, has_ended = log.follower(Message), set(), False
        while not has_ended:
            has_ended = self._has_ended.wait(POLL_SECONDS)
            for kind, text in new_messages():
                if not self._is_silent and (kind == SAY or not (text in shown or self.must_stop)):
                    shown.add(text)
                    show(text)
                if kind == STOP and not self.must_stop:
                    self.must_stop = True
                    stop_the_program()
