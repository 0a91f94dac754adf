"""How samebits speaks from inside a program.

Under `samebits run`, the launcher does the printing, because the program may have closed its
standard error and opened a file of its own there.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Iterator, NamedTuple

from samebits.base import events, settings
from samebits.base.errors import SamebitsError

SAY, WARN, STOP = "say", "warn", "stop"
_warnings: set[str] = set()
# Each is a reason why an audit of this process must count as incomplete.
gaps: list[str] = []


class Message(NamedTuple):
    kind: str
    text: str


class Gap(NamedTuple):
    reason: str


def say(text: str, kind: str = SAY) -> None:
    folder = settings.current().run_folder
    if folder:
        events.append(folder, Message(kind, text))
    else:
        print(f"samebits: {text}", file=sys.stderr, flush=True)


def warn_once(text: str) -> None:
    """Once in this process, and under `samebits run` once in all the processes of the program."""
    if text not in _warnings:
        _warnings.add(text)
        say(f"warning: {text}", WARN)


def note_gap(reason: str) -> None:
    """Makes every audit of this process incomplete, for that reason."""
    if reason not in gaps:
        gaps.append(reason)
        for folder in settings.current().audits:
            events.append(folder, Gap(reason))


@contextlib.contextmanager
def stopping_the_program() -> Iterator[None]:
    """Under `samebits run`, a SamebitsError in the block ends the whole program with status 2.

    An exception would not: the program might take it for a missing TensorFlow and go on, a thread
    would end alone, and a pool would replace its worker for ever. So the launcher is told.
    """
    try:
        yield
    except SamebitsError as error:
        folder = settings.current().run_folder
        if not (folder and events.append(folder, Message(STOP, str(error)))):
            raise
        raise SystemExit(2) from None
