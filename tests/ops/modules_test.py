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
    (name,) = set(vars(module)) & set(samebits.__all__)
    assert getattr(samebits, name).__module__ == module.__name__
