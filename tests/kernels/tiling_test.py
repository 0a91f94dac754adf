"""The checked simulator refuses a kernel that writes any output byte twice or never."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samebits.base.bits import FORMATS
from samebits.base.differences import compare
from samebits.base.terms import RULE_SETS
from samebits.ops import rules
from samebits.ops.values import random_bits
from tests.support import on_bits, strategies

CORES = [1, 8, 56, 64, 72]


def check(op, form, semantics, x, y, chip):
    bits = on_bits.run(op, form, semantics, x, y, "sim-checked", chip)
    assert compare(bits, rules.apply(op, x, y, form, semantics), form) is None


@pytest.mark.parametrize("cores", CORES)
@settings(max_examples=50)
@given(
    call=strategies.calls(max_elements=1 << 19),
    semantics=st.sampled_from(RULE_SETS),
    ub_bytes=st.sampled_from([253952, 16384]),
)
def test_every_element_is_written_once_and_right(cores, call, semantics, ub_bytes):
    op, form, x, y = call
    check(op.name, form, semantics, x, y, (ub_bytes, 1 << 16, cores))


@pytest.mark.parametrize("cores", CORES)
@settings(max_examples=4)
@given(columns=st.integers(2, 20000), y_rank=st.integers(0, 2))
def test_the_same_when_there_is_work_for_every_core(cores, columns, y_rank):
    form, random = FORMATS["int32"], np.random.RandomState(columns)
    shape = (800_000 // columns, columns)
    x, y = (random_bits(random, s, form) for s in (shape, shape[2 - y_rank :]))
    check("MulNoNan", form, "cann", x, y, (253952, 1 << 27, cores))
