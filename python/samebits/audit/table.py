"""The file in which an audit is kept: a mirror of kernels/audit/table.h. Imports no NumPy."""

from __future__ import annotations

import ctypes
import mmap
import os
from pathlib import Path

from samebits.bits.causes import CAUSES
from samebits.neighbours import NEIGHBOURS
from samebits.runtime import native, run_folder, structs

_FILE = "audit"


def _counts(*names: str) -> list[tuple[str, type[ctypes.c_uint64]]]:
    return [(name, ctypes.c_uint64) for name in names]


class CauseTally(ctypes.Structure):
    _fields_ = (
        *_counts("elements", "calls", "example_call", "example_order"),
        ("example_inputs", ctypes.c_uint32 * 2),
        ("example_results", ctypes.c_uint32 * 2),
        ("example_index", ctypes.c_char * 64),
    )


class Row(ctypes.Structure):
    _fields_ = (
        *_counts("key", "calls", "elements"),
        ("op", ctypes.c_uint32),
        ("dtype", ctypes.c_uint32),
        ("causes", CauseTally * len(CAUSES)),
        ("escape", ctypes.c_char * 16),
        ("shapes", ctypes.c_char * 96),
        ("name", ctypes.c_char * 448),
    )


class WatchedType(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 32), *_counts("sightings"))


class Table(ctypes.Structure):
    _fields_ = (
        *_counts("rows_used", "examples", "failed_calls"),
        *_counts("sampled_bytes", "samples_over_limit", "samples_lost"),
        ("watched_types", WatchedType * 64),
        ("rows", Row * 2048),
    )


def _prepared(table: Table) -> Table:
    for watched, op in zip(table.watched_types, [*native.ops(), *(n.op for n in NEIGHBOURS)]):
        watched.name = op.encode()
    return table


def create(folder: Path) -> Table:
    """For all the processes of a run."""
    structs.require_size(Table, native.library().samebits_audit_table_bytes())
    run_folder.create_table(folder / _FILE, Table)
    return _prepared(mapped(folder))


def mapped(folder: Path) -> Table:
    return run_folder.map_table(folder / _FILE, Table)


def private() -> Table:
    """For this process alone. Only the pages that get written take memory."""
    structs.require_size(Table, native.library().samebits_audit_table_bytes())
    table = Table.from_buffer(mmap.mmap(-1, ctypes.sizeof(Table), mmap.MAP_PRIVATE))
    native.never_free(table)
    return _prepared(table)


def attach(table: Table, samples: str = "", limit_bytes: int = 0) -> None:
    """From here on, this process's calls are audited, and sampled unless `samples` is empty."""
    native.library().samebits_audit_start(
        ctypes.byref(table), os.fsencode(samples), ctypes.c_uint64(limit_bytes)
    )


def detach(table: Table) -> None:
    native.library().samebits_audit_stop(ctypes.byref(table))
