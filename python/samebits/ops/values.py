"""The inputs on which a product or a quotient is hardest to get right."""

from __future__ import annotations

from typing import Callable, Iterator, NamedTuple, Sequence

import numpy as np

from samebits.base.bits import Array, Format

_SIGNIFICANDS = 1 << 20
_STEPS = (-2, -1, 0, 1, 2)
_LOW_FRACTIONS = (0, 1, 2, 3, 0x200000, 0x3504F3, 0x3504F4, 0x3FFFFF)
_EDGE_FRACTIONS = (*_LOW_FRACTIONS, *(0x7FFFFF - fraction for fraction in _LOW_FRACTIONS))
# The exponent fields of x where a float32 product underflows. That of y follows from the product.
_PRODUCT_BOUNDARY = (2, 64, 125)
# The exponent fields of y and of x, for each boundary of a float32 quotient.
_QUOTIENT_BOUNDARIES = {"2^-126": ((130, 4), (253, 127)), "2^128": ((1, 129), (126, 254))}


class Case(NamedTuple):
    """A pair of inputs to compare on."""

    name: str
    x: Array  # bits
    y: Array
    # If set, x and y are first broadcast on the host: a cheap way to write down all their pairs.
    crossed: bool = False
    also_static: bool = False  # On an adapter, it is run again in a graph that knows its shapes.

    def operands(self) -> tuple[Array, Array]:
        if not self.crossed:
            return self.x, self.y
        x, y = np.broadcast_arrays(self.x, self.y)
        return x.copy(), y.copy()


def crossed(name: str, x: Array, y: Array) -> Case:
    """Every element of x with every element of y."""
    return Case(name, x.reshape(-1, 1), y.reshape(1, -1), crossed=True)


def all_pairs(name: str, values: Array) -> list[Case]:
    """The values crossed with themselves, about 2^20 pairs to a case."""
    rows = (1 << 20) // values.size
    return [crossed(name, values[at : at + rows], values) for at in range(0, values.size, rows)]


def random_bits(random: np.random.RandomState, shape: Sequence[int], form: Format) -> Array:
    return np.asarray(random.randint(0, 2 * form.sign, tuple(shape), form.bits))


def _all_exponent_pairs() -> list[Case]:
    """Of float32, with both signs, and fractions from both ends."""
    signs_and_exponents = np.arange(512, dtype=np.uint32) << np.uint32(23)
    values = np.ravel(signs_and_exponents[:, None] | np.array(_EDGE_FRACTIONS, np.uint32))
    return all_pairs("all exponent pairs", values)


def _product_near(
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


def _product_edges(random: np.random.RandomState, form: Format) -> Iterator[Case]:
    bias = form.one // form.min_normal
    yield Case("underflow edge", *_product_near(random, 1 - bias, 1 << 15, form))
    yield Case(
        "smallest subnormal", *_product_near(random, -bias - form.fraction_bits, 1 << 12, form)
    )
    yield Case("overflow edge", *_product_near(random, bias + 1, 1 << 12, form))
    # Times 1.5, every odd significand falls exactly between two numbers.
    near_one = (form.one + np.arange(min(form.min_normal, 1024))).astype(form.bits)
    yield crossed("rounding ties", near_one, form.encode([1.5, -1.5, 1.25, 0.75]))


def _product_sweep(form: Format) -> Iterator[Case]:
    yield from _all_exponent_pairs()
    # Every significand of x, with each y that puts the product next to 2^-126.
    for exponent in _PRODUCT_BOUNDARY:
        for start in range(exponent << 23, (exponent + 1) << 23, _SIGNIFICANDS):
            x = np.arange(start, start + _SIGNIFICANDS, dtype=np.uint32)
            y = form.encode(2.0**-126 / form.decode(x).astype(np.float64)).astype(np.int64)
            for step in _STEPS:
                yield Case("underflow boundary", x, (y + step).astype(np.uint32))


def _quotient_near(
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


def _quotient_edges(random: np.random.RandomState, form: Format) -> Iterator[Case]:
    bias, hidden = form.one // form.min_normal, form.min_normal
    yield Case("underflow edge", *_quotient_near(random, 1 - bias, 1 << 14, form))
    yield Case("overflow edge", *_quotient_near(random, bias + 1, 1 << 12, form))
    yield Case("quotients beside one", *_quotient_near(random, 0, 1 << 12, form))
    for miss in (-1, 1):
        divisors = random.randint(hidden, 2 * hidden, 1 << 13) | 1
        yield Case("beside rounding ties", *_beside_ties(divisors, miss, form))
    # Only a subnormal quotient can be a tie.
    smallest = np.arange(min(4 * hidden, 4096)).astype(form.bits)
    yield crossed("subnormal ties", smallest, form.encode([2, -4, 6, 10, 14, 24, 2048, 0.75]))


def _quotient_sweep(form: Format) -> Iterator[Case]:
    yield from _all_exponent_pairs()
    for start in range(0, form.min_normal, _SIGNIFICANDS):
        fractions = np.arange(start, start + _SIGNIFICANDS, dtype=np.int64)
        for miss in (-5, -3, -1, 1, 3, 5):
            odd = fractions[1::2] + form.min_normal
            yield Case("beside rounding ties", *_beside_ties(odd, miss, form))
        # Every significand of y, with each x that puts the quotient next to the boundary.
        for boundary, fields in _QUOTIENT_BOUNDARIES.items():
            for y, x in ([fractions + (field << 23) for field in pair] for pair in fields):
                for step in _STEPS:
                    yield Case(
                        f"beside {boundary}", (x + step).astype(np.uint32), y.astype(np.uint32)
                    )


class HardInputs(NamedTuple):
    # For every check of a float type: results that underflow, overflow, or are at or beside a tie.
    edges: Callable[[np.random.RandomState, Format], Iterator[Case]]
    # For an exhaustive check of float32, whose pairs are too many to try them all.
    sweep: Callable[[Format], Iterator[Case]]


HARD_INPUTS = {
    "products": HardInputs(_product_edges, _product_sweep),
    "quotients": HardInputs(_quotient_edges, _quotient_sweep),
}
