"""The inputs of `samebits check`: the same on every run and machine."""

from __future__ import annotations

from typing import Iterator, Sequence

import numpy as np

from samebits import native, ops
from samebits.base.bits import Array, Format
from samebits.ops.values import HARD_INPUTS, Case, all_pairs, crossed, random_bits

Shape = Sequence[int]

# Sizes just under, at and just over a multiple of a block, a register and a tile.
SIZES = (0, 1, 7, 8, 17, 63, 64, 65, 127, 128, 129, 1000, 4097, 70001)
ONE_ELEMENT_SHAPES: Sequence[tuple[Shape, Shape]] = (
    ((), ()),
    ((), (1,)),
    ((1000,), ()),
    ((3, 40, 57), (1,)),
    ((0, 3), ()),
)
# Each pair of shapes is also tried with the inputs swapped.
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
# One for each way in which the kernel reads an input.
_STATIC_SHAPES = (
    ((70001,), (70001,)),
    ((3, 40, 57), (1,)),
    ((40, 653), (653,)),
    ((40, 1), (40, 1000)),
    ((4001, 3), (4001, 1)),
    ((50, 1, 7), (1, 60, 7)),
)
# Two float32 inputs of this many rows are twice the largest L2, of 128 MiB. A row has a
# prime length, so that a wrong offset meets other values.
ROWS_PAST_L2, _ROW_PAST_L2 = 513, 65521


def special_values(form: Format) -> Array:
    """The ends of each kind of number, and every op's thresholds, with both signs."""
    if not form.is_float:
        sizes = [0, 1, 2, 3, 255, 32767, 46340, 46341, 65536, 2**30, 2**31 - 1, 2**31]
        return np.array(sizes + [-size % 2**32 for size in sizes[1:-1]], form.bits)
    step, one, infinity = form.min_normal, form.one, form.infinity
    sizes = [0, 1, 2, step // 2, step - 1, step, step + 1, 2 * step - 1, 2 * step]
    sizes += [one - step, one - 1, one, one + 1, one + step // 2, one + step]
    for threshold in sorted({n for op in native.ops() for n in ops.module_of(op).THRESHOLDS}):
        sizes += [int(form.encode(threshold)) + places for places in (-1, 0, 1)]
    sizes += [infinity + places for places in (-step, -1, 0, 1, step // 2)] + [form.sign - 1]
    return np.array(sizes + [size | form.sign for size in sizes], form.bits)


def mixed_values(random: np.random.RandomState, shape: Shape, form: Format) -> Array:
    """Mostly ordinary numbers on both sides of the thresholds, and a fifth special values."""
    ordinary = form.encode(random.normal(2, 4, tuple(shape)) * (1 if form.is_float else 1e4))
    special = random.choice(special_values(form), tuple(shape))
    return np.where(random.uniform(size=tuple(shape)) < 0.2, special, ordinary)


def standard_cases(op: native.Op, form: Format) -> Iterator[Case]:
    random = np.random.RandomState(950)
    special = special_values(form)
    yield crossed("special values", special, special)._replace(also_static=True)
    if form.is_float:
        yield from HARD_INPUTS[ops.module_of(op.name).HARD_INPUTS].edges(random, form)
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
            also_static=(x, y) in _STATIC_SHAPES,
        )


def image_cases(op: native.Op, form: Format) -> Iterator[Case]:
    """Results of four dimensions, which the check puts next to a convolution."""
    random, image = np.random.RandomState(950), (2, 9, 7, 24)
    for y in (image, (24,), (2, 9, 7, 1)) if op.broadcasts else (image,):
        first, second = (mixed_values(random, shape, form) for shape in (image, y))
        yield Case(f"shapes {list(image)} and {list(y)}, next to a convolution", first, second)


def row_past_l2(form: Format) -> Case:
    x, y = mixed_values(np.random.RandomState(950), (2, _ROW_PAST_L2), form)
    return Case("a large input that the kernel before has just written", x, y)


def sweep(op: native.Op, form: Format) -> Iterator[Case]:
    """What `samebits check --exhaustive` adds."""
    if form.size == 2:
        yield from all_pairs("all pairs", np.arange(1 << 16).astype(np.uint16))
    elif form.is_float:
        yield from HARD_INPUTS[ops.module_of(op.name).HARD_INPUTS].sweep(form)
