"""The compiled published kernels."""

from __future__ import annotations

import ctypes
import functools

import runfiles


@functools.lru_cache(maxsize=None)
def load() -> ctypes.CDLL:
    files = runfiles.Create()
    if files is None:
        raise SystemExit("Run this through Bazel, which builds the kernels.")
    return ctypes.CDLL(files.Rlocation("samebits/benchmarks/libmodelled.so", source_repo=""))
