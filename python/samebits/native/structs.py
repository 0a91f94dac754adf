"""Mirrors of the structs in kernels/runtime/samebits.h, named as there but for the prefix."""

from __future__ import annotations

import ctypes
from typing import Any

from samebits.base.errors import SamebitsError


class Error(ctypes.Structure):
    _fields_ = (("message", ctypes.c_char * 1024),)


class Op(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("inputs", ctypes.c_char_p * 2),
        ("output", ctypes.c_char_p),
        ("dtypes", ctypes.c_uint32),
        *(
            (name, ctypes.c_int32)
            for name in ("broadcasts", "is_default", "is_gate", "may_be_fused")
        ),
    )


class Input(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("dims", ctypes.POINTER(ctypes.c_int64)),
        ("rank", ctypes.c_int32),
    )


class Chip(ctypes.Structure):
    _fields_ = (
        ("ub_bytes", ctypes.c_uint64),
        ("l2_bytes", ctypes.c_uint64),
        ("vector_cores", ctypes.c_uint32),
    )


class Call(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int32) for name in ("op", "dtype", "semantics", "backend")),
        ("inputs", Input * 2),
        ("output", ctypes.c_void_p),
        ("chip", Chip),
        ("threads", ctypes.c_void_p * 2),
    )


class Npu(ctypes.Structure):
    _fields_ = (("chip", Chip), ("device_id", ctypes.c_int32), ("soc_name", ctypes.c_char * 128))


Conditions = ctypes.c_int32 * 3
Prediction = ctypes.c_double * 5
MIRRORS = (Error, Op, Input, Chip, Call, Npu, Conditions, Prediction)


def require_size(mirror: Any, size_in_c: int) -> None:
    """Raises SamebitsError for a mirror that has drifted, before it can corrupt memory."""
    if ctypes.sizeof(mirror) != size_in_c:
        raise SamebitsError(
            f"{mirror.__name__} has {ctypes.sizeof(mirror)} bytes in Python and {size_in_c} in the "
            "kernel library, so the two are from different builds. Reinstall samebits."
        )
