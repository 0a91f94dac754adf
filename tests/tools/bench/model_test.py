"""The timing model is deterministic, so the figures in the manual are held to it."""

import numpy as np
import pytest

from benchmarks import against_baseline, published
from samebits import SamebitsError, native
from samebits.base.bits import FORMATS
from samebits.base.differences import compare
from samebits.native import structs
from samebits.ops import rules
from samebits.tools.bench import model, suite
from samebits.tools.check import cases
from tests.support import on_bits
from tests.support.programs import project_file

PAGES = ("docs/reference/performance.md", "docs/internals/timing-model.md")
MANUAL = "".join(project_file(page).read_text(encoding="utf-8") for page in PAGES)


def test_calibration():
    rows = published.rows()
    judged = [row for row in rows if row.kernel in ("Add", "Read")]
    assert len(judged) == 12
    assert [row for row in judged if abs(row.error) > 0.15] == []
    short = [abs(row.error) for row in rows if row.kernel == "Short"]
    assert (len(short), max(short) < 0.4) == (5, True)
    assert published.table(rows) in MANUAL


def test_the_comparison_with_the_baseline_is_as_documented():
    results = against_baseline.results()
    assert against_baseline.ratio_table(results) in MANUAL
    assert against_baseline.step_table(results) in MANUAL
    assert against_baseline.limit_table(results) in MANUAL
    assert against_baseline.ops_table() in MANUAL
    for _, _, ours, without_hints, baseline in results:
        assert ours.memory_limit_seconds < ours.floor_seconds
        assert ours.floor_seconds <= min(without_hints.seconds, baseline.seconds) * (1 + 1e-9)
        assert ours.floor_seconds <= ours.seconds * (1 + 1e-9)
    for cost in model.TILING_COSTS:
        equal = [result for result in results if result.is_equal_float32]
        assert suite.geometric_mean(result.ratio(cost) for result in results) < 0.875
        assert suite.geometric_mean(result.ratio(cost) for result in equal) < 0.945
        assert max(result.ratio(cost) for result in results) < 1.015


@pytest.mark.parametrize("mib", [44, 68, 100, 127, 128, 130, 200])
@pytest.mark.parametrize("conditions", against_baseline.CONDITIONS, ids=str)
def test_cache_hints_begin_at_the_size_that_the_vendor_timed_and_help_there(mib, conditions):
    case = suite.BenchCase("", "Relu6Grad", "float32", (mib << 18,), (mib << 18,))
    plain = model.predict(case, conditions._replace(cache_hints=False)).seconds
    hinted = model.predict(case, conditions).seconds
    assert hinted < plain if mib >= 128 else hinted == plain


def test_flat_shapes_fetch_little_tiling_data():
    def fetched(x, y):
        case = suite.BenchCase("", "MulNoNan", "float32", x, y)
        return model.predict(case, model.Conditions()).tiling_bytes

    assert fetched((4, 5), (4, 5)) == fetched((), (9,)) == fetched((2, 9), (1, 1)) == 16
    assert 16 < fetched((4, 5), (5,)) <= 256


def test_the_model_follows_its_inputs():
    case = suite.BenchCase("", "Relu6Grad", "float32", (1 << 22,), (1 << 22,))
    cold = model.predict(case, model.Conditions()).seconds
    assert model.predict(case, model.Conditions(inputs_in_l2=True)).seconds < cold * 0.7
    assert model.predict(case, model.Conditions("950DT")).seconds < cold * 0.8
    assert (
        model.predict(case, model.Conditions(part=structs.Chip(253952, 1 << 24, 2))).seconds
        > 1.5 * cold
    )
    with pytest.raises(SamebitsError, match="128 GiB"):
        model.predict(case._replace(x=(1 << 50,), y=()), model.Conditions())


@pytest.mark.parametrize(
    ("op", "x", "y"),
    [
        ("Relu6Grad", (40001,), (40001,)),
        ("Relu6Grad", (3000,), ()),
        ("MulNoNan", (), (500001,)),
        ("MulNoNan", (3000, 3), (3,)),
        ("MulNoNan", (40, 653), (40, 1)),
        ("MulNoNan", (30, 2049), (2049,)),
        ("MulNoNan", (3, 9008), (9008,)),
        ("MulNoNan", (3, 1), (9008,)),
        ("MulNoNan", (300, 1), (48,)),
        ("MulNoNan", (50, 1, 16), (9, 16)),
    ],
)
def test_the_baseline_is_right_and_passes_the_checker(op, x, y):
    random = np.random.RandomState(0)
    for form in (FORMATS[dtype] for dtype in native.ops()[op].dtypes):
        # Like the vendor's, it gives subnormals to Compare and Cast, which the checker objects to.
        operands = [cases.mixed_values(random, shape, form) for shape in (x, y)]
        if form.is_float:
            small = [form.magnitude(bits) < form.one // 2 + form.one // 4 for bits in operands]
            operands = [
                np.where(s, bits & form.bits(form.sign), bits) for s, bits in zip(small, operands)
            ]
        bits = on_bits.run(
            op, form, "cann", *operands, function=native.library().samebits_run_baseline
        )
        assert compare(bits, rules.apply(op, *operands, form, "cann"), form) is None
