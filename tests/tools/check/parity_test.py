"""Parity on the backend at hand, which is the NPU where there is one."""

import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samebits
from samebits import native, routes
from samebits.base.settings import read
from samebits.base.terms import RULE_SETS
from samebits.ops.values import Case
from samebits.tf import installed
from samebits.tools.check import kernels
from samebits.tools.check.judge import Answer, Call, judge
from samebits.tools.check.reference import Reference
from tests.support import strategies
from tests.support.versions import IS_TF1

# On the adapter route every new shape is a compilation.
EXAMPLES = 40 if routes.choose(read()).has_built_in_ops else 400


@pytest.fixture(scope="module")
def reference():
    with Reference(read()) as clean:
        yield clean


@pytest.fixture(scope="module")
def ours():
    with contextlib.closing(kernels.OurKernels(read())) as opened:
        yield opened


def assert_parity(reference, ours, call, semantics):
    answer = Answer(semantics, ours.kernel(call.op.name, call.form, semantics))
    (judgement,) = judge(reference, call, [answer])
    assert (judgement.difference, judgement.elements) == (None, np.prod(call.shape))


def test_check_finds_no_mismatch():
    report = samebits.check()
    assert report.ok, report
    assert report.elements > 10_000_000
    assert len(report.rows) == len(RULE_SETS) * sum(len(op.dtypes) for op in native.ops().values())
    version = installed.tensorflow().__version__
    for row in report.rows:
        is_later = row.dtype == "bfloat16" and row.op.endswith("NoNan")
        lacks = row.dtype == "int32" or (version == "1.15.5" and is_later)
        assert row.reference.startswith("TensorFlow") == (
            row.semantics in ("tensorflow", *["xla"] * (not IS_TF1)) and not lacks
        )
    # So the NumPy statement is itself tested against TensorFlow. 2.6 is known to depart.
    assert report.departures == 0 or version.startswith("2.6.")
    assert report.backend in report._repr_html_()
    assert json.loads(json.dumps(report.as_dict()))["mismatches"] == 0


@settings(max_examples=EXAMPLES)
@given(call=strategies.calls(), semantics=st.sampled_from(RULE_SETS))
def test_any_shapes_and_values(reference, ours, call, semantics):
    op, form, x, y = call
    assert_parity(reference, ours, Call(op, form, Case("drawn", x, y)), semantics)


@settings(max_examples=EXAMPLES // 2)
@given(
    call=strategies.calls(max_axes=0),
    bits=st.lists(st.integers(0, 2**32 - 1), min_size=2, max_size=2),
)
def test_any_two_numbers(reference, ours, call, bits):
    op, form, _, _ = call
    x, y = (np.array([value % (2 * form.sign)], form.bits) for value in bits)
    assert_parity(reference, ours, Call(op, form, Case("drawn", x, y)), "tensorflow")
