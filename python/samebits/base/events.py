"""The log of events in a run's folder, which all its processes append to, and kernels/events too.

An event is a NamedTuple whose last field is any text. Its record is the name of its class, the
other fields as a JSON list, and that text, with tabs between them and a zero byte on each side.

A writer that fails deletes the log, which takes no room. So a log that is still there is whole.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
from io import FileIO
from os import open as _open
from pathlib import Path
from typing import Any, Callable, TypeVar

_FILE = "events"
# A new log has this much room of its own, for when the program fills the disk.
_RESERVED_BYTES, _FALLOC_FL_KEEP_SIZE = 1 << 20, 1
_Event = TypeVar("_Event")


def append(folder: str | Path, event: tuple[Any, ...]) -> bool:
    """Returns whether that worked. It keeps no file open, since the program may close them all."""
    *fields, text = event
    line = "\t".join([type(event).__name__, json.dumps(fields), text.replace("\0", "")])
    record, path = b"\0%s\0" % line.encode(errors="backslashreplace"), Path(folder) / _FILE
    # It avoids `open`, which a test of the program's may have mocked.
    with contextlib.suppress(OSError), FileIO(_open(path, os.O_WRONLY | os.O_APPEND), "w") as log:
        if log.write(record) == len(record):
            return True
    with contextlib.suppress(OSError):
        path.unlink()
    return False


def decoded(kind: Callable[..., _Event], records: bytes) -> list[_Event]:
    found, start = [], f"{kind.__name__}\t".encode()
    for record in (one for one in records.split(b"\0") if one.startswith(start)):
        with contextlib.suppress(ValueError):  # Its writer was killed, or has deleted the log.
            _, fields, text = os.fsdecode(record).split("\t", 2)
            found.append(kind(*json.loads(fields), text))
    return found


def read(folder: str | Path, kind: type[_Event]) -> list[_Event]:
    """Empty if the log has gone."""
    try:
        return decoded(kind, (Path(folder) / _FILE).read_bytes())
    except OSError:
        return []


class Log:
    """Keeps the file open, so it can still read what came before a loss."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / _FILE
        self._file = open(self._path, "rb", 0)  # noqa: SIM115

    @staticmethod
    def create(folder: Path) -> None:
        with open(folder / _FILE, "wb") as file:
            room = ctypes.c_int64(0), ctypes.c_int64(_RESERVED_BYTES)
            ctypes.CDLL(None).fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, *room)

    @property
    def is_whole(self) -> bool:
        return self._path.exists()

    def of(self, kind: type[_Event]) -> list[_Event]:
        return self.follower(kind)()

    def follower(self, kind: type[_Event]) -> Callable[[], list[_Event]]:
        """A function that gives the events of that kind which have come since its last call."""
        offset, log = 0, self._file.fileno()

        def new_events() -> list[_Event]:
            nonlocal offset
            records = os.pread(log, os.fstat(log).st_size - offset, offset).rpartition(b"\0")[0]
            offset += len(records)
            return decoded(kind, records)

        return new_events

    def close(self) -> None:
        self._file.close()
