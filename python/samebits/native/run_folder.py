"""All that one run leaves behind: its table, its log of events, and the files that events name."""

from __future__ import annotations

import ctypes
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from samebits import native
from samebits.base import events
from samebits.base.errors import SamebitsError
from samebits.native import structs, table
from samebits.native.counters import Counters


class Started(NamedTuple):
    ops: list[str]  # the chosen ones
    semantics: str
    route: str


class Ended(NamedTuple):
    status: int  # negative for a signal
    failure: str  # such as "the program ended with SIGKILL", or nothing


class RunFolder:
    """For whoever makes the run or reads it. The program's processes use the path."""

    def __init__(self, path: Path) -> None:
        self.path, self.log, self.table = path, events.Log(path), table.mapped(path)
        self.counts = Counters(self.table)

    @staticmethod
    def create(inside: Path | None = None) -> RunFolder:
        structs.require_size(table.Table, native.library().samebits_audit_table_bytes())
        path = ""
        try:
            path = tempfile.mkdtemp(prefix="samebits-run-", dir=inside)
            # The file is filled now. Writing to a sparse mapped file kills the process once the
            # disk is full.
            (Path(path) / table.FILE).write_bytes(bytes(ctypes.sizeof(table.Table)))
            events.Log.create(Path(path))
            return RunFolder(Path(path).absolute())
        except OSError as error:
            shutil.rmtree(path, ignore_errors=True)
            raise SamebitsError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error

    def add(self, event: tuple[Any, ...]) -> None:
        events.append(self.path, event)

    def close(self) -> None:
        """No thread of this process may write to the table any more."""
        self.log.close()
        table.release(self.table)

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
