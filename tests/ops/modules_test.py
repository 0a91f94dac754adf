"""What each op's module must hold."""

import pytest

import samebits
from samebits import native, ops


@pytest.mark.parametrize("op", native.ops())
def test_each_op_has_a_whole_module_and_a_public_function(op):
    module = ops.module_of(op)
    assert {"gradient", "rules", "HARD_INPUTS", "CAVEAT", "THRESHOLDS", "WORKLOADS"} <= set(
        vars(module)
    )
    homes = [getattr(samebits, name).__module__ for name in samebits.__all__]
    assert homes.count(module.__name__) == 1
