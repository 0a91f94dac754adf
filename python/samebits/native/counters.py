"""What the glue counts for each op, in a table that the processes of one `samebits run` share."""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path
from typing import Dict, Mapping

from samebits import native
from samebits.base import settings
from samebits.base.settings import Settings
from samebits.base.terms import RULE_SETS
from samebits.native import table

# A row for each op, with the columns of tf_ops/state.h: its launches by rule set, and these.
TAKEN_FROM_XLA, COMPILED_BY_XLA, TAKEOVERS, _COLUMNS = range(len(RULE_SETS), len(RULE_SETS) + 4)


class Counters:
    def __init__(self, shared: table.Table) -> None:
        self.cells = shared.counters

    def read(self, column: int) -> dict[str, int]:
        return {op: self.cells[row * _COLUMNS + column] for row, op in enumerate(native.ops())}

    def add(self, op: str, column: int, count: int = 1) -> None:
        offset = (native.op_index(op) * _COLUMNS + column) * ctypes.sizeof(ctypes.c_uint64)
        native.library().samebits_add(ctypes.byref(self.cells, offset), ctypes.c_uint64(count))

    def add_all(self, other: Counters, columns: int = _COLUMNS, times: int = 1) -> None:
        for column in range(columns):
            for op, count in other.read(column).items():
                self.add(op, column, times * count)

    def add_launches(self, other: Counters, times: int = 1) -> None:
        self.add_all(other, len(RULE_SETS), times)

    def launches(self) -> dict[str, int]:
        by_rules = [self.read(column) for column in range(len(RULE_SETS))]
        return {op: sum(counts[op] for counts in by_rules) for op in native.ops()}

    def rules_that_ran(self) -> list[str]:
        return [rules for column, rules in enumerate(RULE_SETS) if any(self.read(column).values())]

    def was_xla_switched_off(self) -> bool:
        return any(self.read(TAKEN_FROM_XLA).values())

    def taken_over(self, chosen: list[str]) -> list[str]:
        """The ops of TensorFlow's that some process has taken over, or else would have."""
        return [op for op, count in self.read(TAKEOVERS).items() if count] or chosen

    def worth_showing(self, by_op: Mapping[str, object], chosen: Settings) -> list[str]:
        """An op that comes on request stays out of the counts of a program with no use for it."""
        used = [op for op, count in by_op.items() if count]
        taken = self.taken_over(native.chosen_ops(chosen))
        return native.in_order([*native.default_ops(), *taken, *used])


@functools.lru_cache(maxsize=None)
def of_this_process() -> Counters:
    folder = settings.current().run_folder
    # A process may outlive its run, or the program may have deleted the folder.
    return Counters(
        table.mapped(Path(folder) if folder and Path(folder, table.FILE).exists() else None)
    )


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
