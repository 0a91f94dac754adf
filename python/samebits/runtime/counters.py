"""The table that the glue counts in. The processes of one `samebits run` share it."""

from __future__ import annotations

import ctypes
import functools
import mmap
from pathlib import Path
from typing import TYPE_CHECKING, Dict, Mapping

from samebits.runtime import choices, native, run_folder
from samebits.runtime.semantics import RULE_SETS

if TYPE_CHECKING:
    Table = ctypes.Array[ctypes.c_uint64]

# A row for each op, with the columns of tf_ops/state.h: its launches by rule set, and these.
COMPILED_BY_XLA, TAKEOVERS, _COLUMNS = range(len(RULE_SETS), len(RULE_SETS) + 3)
# The last two cells are flags, for the launcher.
TOOK_OVER, MUST_STOP = -2, -1
_Table = ctypes.c_uint64 * 512
_FILE = "counters"


def create(folder: Path) -> Table:
    run_folder.create_table(folder / _FILE, _Table)
    return mapped(folder)


def mapped(folder: Path) -> Table:
    return run_folder.map_table(folder / _FILE, _Table)


@functools.lru_cache(maxsize=None)
def table() -> Table:
    folder = run_folder.current()
    if folder is not None and (folder / _FILE).exists():
        return mapped(folder)
    counts = _Table.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Table), mmap.MAP_PRIVATE))
    native.never_free(counts)
    return counts


def _cells(column: int) -> dict[str, int]:
    return {op: row * _COLUMNS + column for row, op in enumerate(native.ops())}


def read(column: int) -> dict[str, int]:
    return {op: table()[cell] for op, cell in _cells(column).items()}


def add(op: str, column: int) -> None:
    """Not atomic, so only for columns where a lost count changes no conclusion."""
    table()[_cells(column)[op]] += 1


def rules_that_ran() -> set[str]:
    return {rules for column, rules in enumerate(RULE_SETS) if any(read(column).values())}


def taken_over() -> list[str]:
    """The ops of TensorFlow's that some process of this program has had served, or would have."""
    return [op for op, count in read(TAKEOVERS).items() if count] or choices.ops()


def worth_showing(by_op: Mapping[str, object]) -> list[str]:
    """An op that comes on request stays out of the counts of a program that has no use for it."""
    return native.in_order([*choices.default_ops(), *taken_over(), *filter(by_op.get, by_op)])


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
    by_rules = [read(column) for column in range(len(RULE_SETS))]
    totals = {op: sum(counts[op] for counts in by_rules) for op in native.ops()}
    return _Launches({op: totals[op] for op in worth_showing(totals)})
