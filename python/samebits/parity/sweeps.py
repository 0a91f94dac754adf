"""The further inputs of `samebits check --exhaustive`, about 2^20 pairs at a time."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from samebits.parity.cases import Case, crossed
from samebits.parity.formats import Array, Format

_ROWS_16_BIT = 16
_ROWS_FLOAT32 = 128
_SIGNIFICANDS = 1 << 20
_LOW_FRACTIONS = (0, 1, 2, 3, 0x200000, 0x3504F3, 0x3504F4, 0x3FFFFF)
_EDGE_FRACTIONS = (*_LOW_FRACTIONS, *(0x7FFFFF - fraction for fraction in _LOW_FRACTIONS))
# Of x at the underflow boundary; y's follows from the product.
_BOUNDARY_EXPONENTS = (2, 64, 125)
_BOUNDARY_STEPS = (-2, -1, 0, 1, 2)


def _in_rows(name: str, values: Array, rows: int) -> Iterator[Case]:
    for start in range(0, values.size, rows):
        yield crossed(name, values[start : start + rows], values)


def _edge_values() -> Array:
    signs_and_exponents = np.arange(512, dtype=np.uint32) << np.uint32(23)
    return np.ravel(signs_and_exponents[:, None] | np.array(_EDGE_FRACTIONS, np.uint32))


def _underflow_boundary(form: Format) -> Iterator[Case]:
    """Every significand of x, with each y that puts the product next to 2^-126."""
    for exponent in _BOUNDARY_EXPONENTS:
        for start in range(exponent << 23, (exponent + 1) << 23, _SIGNIFICANDS):
            x = np.arange(start, start + _SIGNIFICANDS, dtype=np.uint32)
            y = form.encode(2.0**-126 / form.decode(x).astype(np.float64)).astype(np.int64)
            for step in _BOUNDARY_STEPS:
                yield Case("underflow boundary", x, (y + step).astype(np.uint32))


def sweep(form: Format) -> Iterator[Case]:
    if form.size == 2:
        yield from _in_rows("all pairs", np.arange(1 << 16).astype(np.uint16), _ROWS_16_BIT)
    elif form.is_float:
        yield from _in_rows("all exponent pairs", _edge_values(), _ROWS_FLOAT32)
        yield from _underflow_boundary(form)


def length(form: Format) -> int:
    """How many cases sweep() yields."""
    if form.size == 2:
        return (1 << 16) // _ROWS_16_BIT
    boundary = len(_BOUNDARY_EXPONENTS) * len(_BOUNDARY_STEPS) * (1 << 23) // _SIGNIFICANDS
    return _edge_values().size // _ROWS_FLOAT32 + boundary if form.is_float else 0
