"""The inputs on which a product is hardest to get right."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from samebits.bits.cases import Case, all_pairs, crossed, random_bits
from samebits.bits.formats import Array, Format

_SIGNIFICANDS = 1 << 20
_LOW_FRACTIONS = (0, 1, 2, 3, 0x200000, 0x3504F3, 0x3504F4, 0x3FFFFF)
_EDGE_FRACTIONS = (*_LOW_FRACTIONS, *(0x7FFFFF - fraction for fraction in _LOW_FRACTIONS))
# Of x at the underflow boundary; y's follows from the product.
_BOUNDARY_EXPONENTS = (2, 64, 125)
_BOUNDARY_STEPS = (-2, -1, 0, 1, 2)


def _near(
    random: np.random.RandomState, target: int, count: int, form: Format
) -> tuple[Array, Array]:
    """Pairs whose product is within a few last places of 2^target."""
    bias = form.one // form.min_normal
    lowest, highest = max(1 - bias, target - bias + 1), min(bias, target + bias - 2)
    x = form.encode(np.ldexp(random.uniform(1, 2, count), random.randint(lowest, highest, count)))
    y = form.encode(2.0**target / form.decode(x).astype(np.float64))
    y = (y.astype(np.int64) + random.randint(-2, 3, count)).astype(form.bits)
    signs = random_bits(random, (2, count), form) & form.bits(form.sign)
    return x | signs[0], y | signs[1]


def edges(random: np.random.RandomState, form: Format) -> Iterator[Case]:
    """For every check of a float type: products that underflow, overflow or are ties."""
    bias = form.one // form.min_normal
    yield Case("underflow edge", *_near(random, 1 - bias, 1 << 15, form))
    yield Case("smallest subnormal", *_near(random, -bias - form.fraction_bits, 1 << 12, form))
    yield Case("overflow edge", *_near(random, bias + 1, 1 << 12, form))
    # Times 1.5, every odd significand falls exactly between two numbers.
    near_one = (form.one + np.arange(min(form.min_normal, 1024))).astype(form.bits)
    yield crossed("rounding ties", near_one, form.encode([1.5, -1.5, 1.25, 0.75]))


def all_exponent_pairs() -> list[Case]:
    """Of float32, with both signs, and fractions from both ends."""
    signs_and_exponents = np.arange(512, dtype=np.uint32) << np.uint32(23)
    values = np.ravel(signs_and_exponents[:, None] | np.array(_EDGE_FRACTIONS, np.uint32))
    return all_pairs("all exponent pairs", values)


def sweep(form: Format) -> Iterator[Case]:
    """For an exhaustive check of float32, whose pairs are too many to try them all."""
    yield from all_exponent_pairs()
    # Every significand of x, with each y that puts the product next to 2^-126.
    for exponent in _BOUNDARY_EXPONENTS:
        for start in range(exponent << 23, (exponent + 1) << 23, _SIGNIFICANDS):
            x = np.arange(start, start + _SIGNIFICANDS, dtype=np.uint32)
            y = form.encode(2.0**-126 / form.decode(x).astype(np.float64)).astype(np.int64)
            for step in _BOUNDARY_STEPS:
                yield Case("underflow boundary", x, (y + step).astype(np.uint32))
