"""The inputs of `samebits check`: the same on every run and machine."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

import numpy as np

from samebits.native import Op
from samebits.parity.formats import Array, Format

Shape = Sequence[int]

# Round every multiple of a block, a register and a tile.
SIZES = (0, 1, 7, 8, 17, 63, 64, 65, 127, 128, 129, 1000, 4097, 70001)
ONE_ELEMENT_SHAPES: Sequence[tuple[Shape, Shape]] = (
    ((), ()),
    ((), (1,)),
    ((1000,), ()),
    ((3, 40, 57), (1,)),
    ((0, 3), ()),
)
# Each is also tried the other way round.
BROADCAST_SHAPES: Sequence[tuple[Shape, Shape]] = (
    ((), (20001,)),
    ((10,), (3201, 10)),
    ((4001, 3), (4001, 1)),
    ((40, 653), (653,)),
    ((40, 1000), (40, 1)),
    ((33, 512), (1, 512)),
    ((4, 8, 784), (8, 784)),
    ((3, 1), (1, 20001)),
    ((301, 1), (77,)),
    ((50, 1, 7), (1, 60, 7)),
    ((3, 12, 1), (3, 1, 500)),
    ((2, 1, 3, 1, 5, 1, 4, 1), (1, 4, 1, 3, 1, 2, 1, 7)),
    ((5, 0, 3), (1, 3)),
)


class Case(NamedTuple):
    name: str
    x: Array  # bits
    y: Array
    # If set, x and y are first broadcast on the host: a cheap way to write down all their pairs.
    crossed: bool = False

    def operands(self) -> tuple[Array, Array]:
        if not self.crossed:
            return self.x, self.y
        x, y = np.broadcast_arrays(self.x, self.y)
        return x.copy(), y.copy()


def crossed(name: str, x: Array, y: Array) -> Case:
    return Case(name, x.reshape(-1, 1), y.reshape(1, -1), crossed=True)


def special_values(form: Format) -> Array:
    if not form.is_float:
        sizes = [0, 1, 2, 3, 255, 32767, 46340, 46341, 65536, 2**30, 2**31 - 1, 2**31]
        return np.array(sizes + [-size % 2**32 for size in sizes[1:-1]], form.bits)
    step, one, infinity = form.min_normal, form.one, form.infinity
    six = int(form.encode(6.0))
    sizes = [0, 1, 2, step // 2, step - 1, step, step + 1, 2 * step - 1, 2 * step]
    sizes += [one - step, one - 1, one, one + 1, one + step // 2, one + step, six - 1, six, six + 1]
    sizes += [
        infinity - step,
        infinity - 1,
        infinity,
        infinity + 1,
        infinity + step // 2,
        form.sign - 1,
    ]
    return np.array(sizes + [size | form.sign for size in sizes], form.bits)


def random_bits(random: np.random.RandomState, shape: Shape, form: Format) -> Array:
    return np.asarray(random.randint(0, 2 * form.sign, tuple(shape), form.bits))


def mixed_values(random: np.random.RandomState, shape: Shape, form: Format) -> Array:
    """Mostly numbers round Relu6's interval, whose products must be rounded; some specials."""
    ordinary = form.encode(random.normal(2, 4, tuple(shape)) * (1 if form.is_float else 1e4))
    special = random.choice(special_values(form), tuple(shape))
    return np.where(random.uniform(size=tuple(shape)) < 0.2, special, ordinary)


def products_near(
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


def _edges(random: np.random.RandomState, form: Format) -> Iterator[Case]:
    bias = form.one // form.min_normal
    yield Case("underflow edge", *products_near(random, 1 - bias, 1 << 15, form))
    yield Case(
        "smallest subnormal", *products_near(random, -bias - form.fraction_bits, 1 << 12, form)
    )
    yield Case("overflow edge", *products_near(random, bias + 1, 1 << 12, form))
    # Times 1.5, every odd significand falls exactly between two numbers.
    near_one = (form.one + np.arange(min(form.min_normal, 1024))).astype(form.bits)
    yield crossed("rounding ties", near_one, form.encode([1.5, -1.5, 1.25, 0.75]))


def standard_cases(op: Op, form: Format) -> Iterator[Case]:
    random = np.random.RandomState(950)
    yield crossed("special values", special_values(form), special_values(form))
    if form.is_float:
        yield from _edges(random, form)
    yield Case("random bits", *random_bits(random, (2, 1 << 18), form))
    shapes: list[tuple[Shape, Shape]] = [((size,), (size,)) for size in SIZES]
    shapes += ONE_ELEMENT_SHAPES
    if op.broadcasts:
        shapes += [*BROADCAST_SHAPES, *((y, x) for x, y in BROADCAST_SHAPES)]
    for x, y in shapes:
        yield Case(
            f"shapes {list(x)} and {list(y)}",
            mixed_values(random, x, form),
            mixed_values(random, y, form),
        )
