"""The checked simulator refuses a kernel that writes any output byte twice or never."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from samebits.parity import rules
from samebits.parity.compare import compare
from samebits.semantics import RULE_SETS
from tests.support import on_bits, strategies


@pytest.mark.parametrize("cores", [1, 8, 56, 64, 72])
@settings(max_examples=120)
@given(
    call=strategies.calls(max_elements=1 << 21),
    semantics=st.sampled_from(RULE_SETS),
    ub_bytes=st.sampled_from([253952, 16384]),
)
def test_every_element_is_written_once_and_right(cores, call, semantics, ub_bytes):
    op, form, x, y = call
    bits = on_bits.run(op.name, form, semantics, x, y, "sim-checked", (ub_bytes, 1 << 16, cores))
    assert compare(bits, rules.apply(op.name, x, y, form, semantics), form) is None
