"""The file in which the glue keeps an audit's findings (tf_ops/audit_table.h). Imports no NumPy."""

from __future__ import annotations

import ctypes
import mmap
import os
from pathlib import Path

from samebits import native

# Gravest first, as in tf_ops/causes.h.
CAUSES = (
    "NaN or infinity hidden",
    "NaN or infinity created",
    "value changed",
    "subnormal value changed",
    "sign of zero",
)
_FILE = "audit"


class Finding(ctypes.Structure):
    _fields_ = (
        ("elements", ctypes.c_uint64),
        ("calls", ctypes.c_uint64),
        ("example_call", ctypes.c_uint64),
        ("example_order", ctypes.c_uint64),
        ("example_inputs", ctypes.c_uint32 * 2),
        ("example_results", ctypes.c_uint32 * 2),
        ("example_index", ctypes.c_char * 64),
    )


class Row(ctypes.Structure):
    _fields_ = (
        ("key", ctypes.c_uint64),
        ("calls", ctypes.c_uint64),
        ("elements", ctypes.c_uint64),
        ("op", ctypes.c_int32),
        ("dtype", ctypes.c_int32),
        ("findings", Finding * len(CAUSES)),
        ("name", ctypes.c_char * 448),
    )


class Table(ctypes.Structure):
    _fields_ = (
        ("rows_used", ctypes.c_uint64),
        ("examples", ctypes.c_uint64),
        ("failed_calls", ctypes.c_uint64),
        ("sampled_bytes", ctypes.c_uint64),
        ("samples_over_limit", ctypes.c_uint64),
        ("samples_lost", ctypes.c_uint64),
        ("rows", Row * 2048),
    )


def create(folder: Path) -> None:
    # Real zeros: writing to a hole in a mapped file kills the process once the disk is full.
    (folder / _FILE).write_bytes(bytes(Table()))


def read(folder: Path) -> Table:
    return Table.from_buffer_copy((folder / _FILE).read_bytes())


def attach(glue: ctypes.CDLL, folder: Path, samples: Path | None, limit_bytes: int) -> None:
    """From here on, this process's calls are audited, and sampled if there is a folder for that."""
    with open(folder / _FILE, "r+b") as file:
        table = Table.from_buffer(mmap.mmap(file.fileno(), 0))
    native.never_free(table)
    glue.samebits_tf_start_audit(
        ctypes.byref(table), samples and os.fsencode(samples), ctypes.c_uint64(limit_bytes)
    )
