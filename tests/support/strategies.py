"""Shapes and values for property tests."""

import numpy as np
from hypothesis import strategies as st

from samebits import native
from samebits.base.bits import FORMATS
from samebits.ops.values import random_bits
from samebits.tools.check import cases

# Round a block, a register and a tile.
_SIZES = st.one_of(
    st.integers(0, 9),
    st.sampled_from([16, 63, 64, 65, 127, 128, 129, 256, 2048, 2049, 8193]),
    st.integers(1, 30000),
)


@st.composite
def shape_pairs(draw, op, max_elements=1 << 17, max_axes=8):
    x, y, room = [], [], max_elements
    for _ in range(draw(st.integers(0, max_axes))):
        size = min(draw(_SIZES), room)
        room //= max(size, 1)
        pattern = draw(st.sampled_from(["both", "x", "y"])) if op.broadcasts else "both"
        place = draw(st.integers(0, len(x)))
        x.insert(place, 1 if pattern == "y" else size)
        y.insert(place, 1 if pattern == "x" else size)
    if not op.broadcasts:
        return tuple(x), draw(st.sampled_from([tuple(y), (), (1,)]))
    pair = [tuple(x), tuple(y[draw(st.sampled_from([0, 0, 0, 1, 2, len(y)])) :])]
    return tuple(draw(st.permutations(pair)))


@st.composite
def calls(draw, **limits):
    """(op, format, x, y), with the operands as bits."""
    op = draw(st.sampled_from(list(native.ops().values())))
    form = FORMATS[draw(st.sampled_from(op.dtypes))]
    random = np.random.RandomState(draw(st.integers(0, 2**32 - 1)))
    values = draw(st.sampled_from([cases.mixed_values, random_bits]))
    return (op, form, *(values(random, shape, form) for shape in draw(shape_pairs(op, **limits))))
