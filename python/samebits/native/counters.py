"""Tables that the C++ counts in, and that the processes of one `samebits run` share."""

from __future__ import annotations

import ctypes
import functools
import mmap
from pathlib import Path
from typing import Any, Dict, Mapping

from samebits import native
from samebits.base import settings
from samebits.base.settings import Settings
from samebits.base.terms import RULE_SETS

# A row for each op, with the columns of tf_ops/state.h: its launches by rule set, and these.
COMPILED_BY_XLA, TAKEOVERS, _COLUMNS = range(len(RULE_SETS), len(RULE_SETS) + 3)
_Cells = ctypes.c_uint64 * 512
_FILE = "counters"


def mapped(kind: Any, path: Path | None = None, create: bool = False) -> Any:
    """A ctypes object of that kind in a file, which it outlives, or else in private memory."""
    if path is None:
        memory = mmap.mmap(-1, ctypes.sizeof(kind), mmap.MAP_PRIVATE)
    else:
        # The file is filled with zeros now. Writing to a sparse mapped file kills the process once
        # the disk is full.
        if create:
            path.write_bytes(bytes(ctypes.sizeof(kind)))
        with open(path, "r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
    table = kind.from_buffer(memory)
    # An extra reference keeps the table alive until `release`, because TensorFlow's threads may
    # write to it while Python shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(table))
    return table


def release(table: Any) -> None:
    """Lets Python free what `mapped` made, once no thread can write to it any more."""
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(table))


class Counters:
    """What the glue has counted for each op, in a run's folder or else in this process alone."""

    def __init__(self, folder: Path | None = None, create: bool = False) -> None:
        self.cells = mapped(_Cells, folder and folder / _FILE, create)

    def read(self, column: int) -> dict[str, int]:
        return {op: self.cells[row * _COLUMNS + column] for row, op in enumerate(native.ops())}

    def add(self, op: str, column: int, count: int = 1) -> None:
        offset = (native.op_index(op) * _COLUMNS + column) * ctypes.sizeof(ctypes.c_uint64)
        native.library().samebits_add(ctypes.byref(self.cells, offset), ctypes.c_uint64(count))

    def add_all(self, other: Counters) -> None:
        for column in range(_COLUMNS):
            for op, count in other.read(column).items():
                self.add(op, column, count)

    def launches(self) -> dict[str, int]:
        by_rules = [self.read(column) for column in range(len(RULE_SETS))]
        return {op: sum(counts[op] for counts in by_rules) for op in native.ops()}

    def launches_by_rules(self) -> dict[str, int]:
        return {rules: sum(self.read(column).values()) for column, rules in enumerate(RULE_SETS)}

    def taken_over(self, chosen: Settings) -> list[str]:
        """The ops of TensorFlow's that some process has taken over, or else would have."""
        return [op for op, n in self.read(TAKEOVERS).items() if n] or native.chosen_ops(chosen)

    def worth_showing(self, by_op: Mapping[str, object], chosen: Settings) -> list[str]:
        """An op that comes on request stays out of the counts of a program with no use for it."""
        used = [op for op, count in by_op.items() if count]
        return native.in_order([*native.default_ops(), *self.taken_over(chosen), *used])


@functools.lru_cache(maxsize=None)
def of_this_process() -> Counters:
    folder = settings.read().run_folder
    # A process may outlive its run, or the program may have deleted the folder.
    return Counters(Path(folder) if folder and (Path(folder) / _FILE).exists() else None)


class _Launches(Dict[str, int]):
    def __missing__(self, op: str) -> int:
        if op not in native.ops():
            raise KeyError(op)
        return 0


def launches() -> dict[str, int]:
    """Counts our kernels' launches so far in this program, with its children under `samebits run`.

    Returns:
        A count by TensorFlow's name, for the default ops and for any other that was chosen or has
        run. On an adapter it counts only what ran on the host: see `placement()`.

    Raises:
        SamebitsError: The kernel library cannot be built or loaded.
    """
    counters = of_this_process()
    totals = counters.launches()
    return _Launches({op: totals[op] for op in counters.worth_showing(totals, settings.read())})
