"""The inputs on which a quotient is hardest to get right."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from samebits.bits import products
from samebits.bits.cases import Case, crossed, random_bits
from samebits.bits.formats import Array, Format

_SIGNIFICANDS = 1 << 20
_STEPS = (-2, -1, 0, 1, 2)
# The exponent fields of y and of x, for each boundary of float32.
_BOUNDARIES = {"2^-126": ((130, 4), (253, 127)), "2^128": ((1, 129), (126, 254))}


def _near(
    random: np.random.RandomState, target: int, count: int, form: Format
) -> tuple[Array, Array]:
    """Pairs whose quotient is within a few last places of 2^target."""
    bias = form.one // form.min_normal
    lowest, highest = max(1 - bias, 2 - bias - target), min(bias, bias - target)
    y = form.encode(np.ldexp(random.uniform(1, 2, count), random.randint(lowest, highest, count)))
    x = form.encode(2.0**target * form.decode(y).astype(np.float64))
    x = (x.astype(np.int64) + random.randint(-2, 3, count)).astype(form.bits)
    signs = random_bits(random, (2, count), form) & form.bits(form.sign)
    return x | signs[0], y | signs[1]


def _beside_ties(divisors: Array, miss: int, form: Format) -> tuple[Array, Array]:
    """For odd significands B, the A for which A / B is as near to a tie as can be.

    With p bits, a tie is an odd M of p + 1 bits, and A * 2^(p + 1) = B * M + miss. So M is
    -miss / B modulo 2^(p + 1). The pairs for which that M has too few bits are left out.
    """
    width, b = np.uint64(form.fraction_bits + 2), divisors.astype(np.uint64)
    modulus, inverse = np.uint64(1) << width, b
    for _ in range(4):  # Newton's method doubles the good bits, from three.
        inverse = inverse * (np.uint64(2) - b * inverse)
    ties = inverse * np.uint64(-miss % int(modulus)) % modulus
    dividends = (b * ties + modulus // np.uint64(2)) >> width
    has_all_bits = ties >= modulus // np.uint64(2)
    x, y = (form.encode(part[has_all_bits].astype(np.float64)) for part in (dividends, b))
    return x, y


def edges(random: np.random.RandomState, form: Format) -> Iterator[Case]:
    """For every check of a float type: quotients that underflow, overflow or are beside ties."""
    bias, hidden = form.one // form.min_normal, form.min_normal
    yield Case("underflow edge", *_near(random, 1 - bias, 1 << 14, form))
    yield Case("overflow edge", *_near(random, bias + 1, 1 << 12, form))
    yield Case("quotients beside one", *_near(random, 0, 1 << 12, form))
    for miss in (-1, 1):
        divisors = random.randint(hidden, 2 * hidden, 1 << 13) | 1
        yield Case("beside rounding ties", *_beside_ties(divisors, miss, form))
    # Only a subnormal quotient can be a tie.
    smallest = np.arange(min(4 * hidden, 4096)).astype(form.bits)
    yield crossed("subnormal ties", smallest, form.encode([2, -4, 6, 10, 14, 24, 2048, 0.75]))


def sweep(form: Format) -> Iterator[Case]:
    """For an exhaustive check of float32, whose pairs are too many to try them all."""
    yield from products.all_exponent_pairs()
    for start in range(0, form.min_normal, _SIGNIFICANDS):
        fractions = np.arange(start, start + _SIGNIFICANDS, dtype=np.int64)
        for miss in (-5, -3, -1, 1, 3, 5):
            odd = fractions[1::2] + form.min_normal
            yield Case("beside rounding ties", *_beside_ties(odd, miss, form))
        # Every significand of y, with each x that puts the quotient next to the boundary.
        for boundary, fields in _BOUNDARIES.items():
            for y, x in ([fractions + (field << 23) for field in pair] for pair in fields):
                for step in _STEPS:
                    yield Case(
                        f"beside {boundary}", (x + step).astype(np.uint32), y.astype(np.uint32)
                    )
