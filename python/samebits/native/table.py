"""The table of a run's counts, a mirror of kernels/audit/table.h, and mapping it."""

from __future__ import annotations

import ctypes
import mmap
from pathlib import Path

from samebits.base.errors import SamebitsError
from samebits.base.settings import OTHER_RELEASE
from samebits.base.terms import CAUSES

FILE = "table"


def _counts(*names: str) -> list[tuple[str, type[ctypes.c_uint64]]]:
    return [(name, ctypes.c_uint64) for name in names]


class CauseTally(ctypes.Structure):
    _fields_ = (
        *_counts("elements", "calls", "overflowed_calls"),
        *_counts("example_rank", "example_call", "example_order"),
        ("example_inputs", ctypes.c_uint32 * 2),
        ("example_results", ctypes.c_uint32 * 2),
        ("example_index", ctypes.c_char * 64),
    )


class Row(ctypes.Structure):
    _fields_ = (
        *_counts("key", "calls", "elements"),
        ("op", ctypes.c_uint32),
        ("dtype", ctypes.c_uint32),
        ("baseline", ctypes.c_uint32),
        ("causes", CauseTally * len(CAUSES)),
        ("escape", ctypes.c_char * 68),
        ("shapes", ctypes.c_char * 96),
        ("name", ctypes.c_char * 448),
    )


class WatchedType(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 32),
        *_counts("sightings", "calls", "calls_hit", "elements_hit"),
    )


class Table(ctypes.Structure):
    _fields_ = (
        ("counters", ctypes.c_uint64 * 512),
        *_counts("sample_limit", "watches_other_ops", "part"),
        *_counts("rows_used", "examples", "failed_calls"),
        *_counts("sampled_bytes", "samples_over_limit", "samples_lost"),
        *_counts("other_nodes", "non_finite_updates"),
        ("tensorflow_version", ctypes.c_char * 32),
        ("watched_types", WatchedType * 64),
        ("node_keys", ctypes.c_uint32 * (1 << 17)),
        ("rows", Row * 2048),
    )


def mapped(folder: Path | None) -> Table:
    """That of a run's folder, which it outlives, or else one in private memory."""
    if folder is None:
        memory = mmap.mmap(-1, ctypes.sizeof(Table), mmap.MAP_PRIVATE)
    else:
        with open(folder / FILE, "r+b") as file:
            memory = mmap.mmap(file.fileno(), 0)
    if len(memory) != ctypes.sizeof(Table):
        raise SamebitsError(OTHER_RELEASE)
    table = Table.from_buffer(memory)
    # An extra reference keeps the table alive until `release`, because TensorFlow's threads may
    # write to it while Python shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(table))
    return table


def release(table: Table) -> None:
    """Lets Python free it, once no thread can write to it any more."""
    ctypes.pythonapi.Py_DecRef(ctypes.py_object(table))
