"""`samebits check` can fail: three classic mistakes, each in rows of its own, in one build."""

import json

import pytest

from integration.support.variants import variant
from tests.support.programs import command, project_file, python

MISTAKES = {
    # Relu6Grad in float32 selects where it should multiply.
    "kernels/ops/relu6_grad.h": (
        "if constexpr (kSemantics != Semantics::kTensorFlow) {",
        "if constexpr (kSemantics != Semantics::kTensorFlow || sizeof(T) == 4) {",
    ),
    "kernels/ops/mul_no_nan.h": (
        # MulNoNan in float16 drops the sign of zero.
        "Multiply<T>(z, x, y, y_counts);",
        """Multiply<T>(z, x, y, y_counts);
        if constexpr (std::is_same_v<T, half>) {
          Reg::Compares<Bits, CMPMODE::NE>(y_counts, z, F::kSign, all);
          Reg::And(z, z, z, y_counts);
        }""",
    ),
    # MulNoNan in float32 flushes after rounding.
    "kernels/ops/underflow.h": (
        "2.0F, all);",
        "1.0F, all);",
        "twice, 2 * F::kMinNormal",
        "twice, F::kMinNormal",
    ),
}


@pytest.fixture(scope="module")
def wrong(tmp_path_factory):
    # Also a mistake that changes no result on the plain simulator.
    no_last_barrier = {"kernels/device/elementwise.h": ("AscendC::PipeBarrier<PIPE_ALL>();", "")}
    return variant(tmp_path_factory.mktemp("wrong"), {**MISTAKES, **no_last_barrier})


def test_a_violation_of_the_checked_simulator_reaches_python(wrong):
    code = "import samebits; samebits.relu6_grad(1.0, 1.0)"
    error = python("-c", code, env={**wrong, "SAMEBITS_BACKEND": "sim-checked"}, status=1).stderr
    assert "InternalError" in error
    assert "sim-checked: leftover-sync on core 0 at kernels/device/buffers.h:" in error


def test_check_finds_each_mistake_and_nothing_else(wrong):
    report = json.loads(
        command("check", "--json", "--ops=MulNoNan,Relu6Grad", env=wrong, status=1).stdout
    )
    failures = {
        (row["op"], row["dtype"], row["semantics"]): "\n".join(row["failures"])
        for row in report["rows"]
        if row["mismatches"]
    }
    assert report["mismatches"] == sum(row["mismatches"] for row in report["rows"])

    selects = failures.pop(("Relu6Grad", "float32", "tensorflow"))
    assert "got 0x00000000 (0.0), expected 0x80000000 (-0.0): sign of zero" in selects
    assert "(nan): NaN or infinity hidden" in selects
    for semantics in ("tensorflow", "cann", "xla"):
        assert "Likely cause: sign of zero" in failures.pop(("MulNoNan", "float16", semantics))
    for semantics in ("tensorflow", "xla"):
        flushes_late = failures.pop(("MulNoNan", "float32", semantics))
        assert "underflow edge" in flushes_late
        assert "Likely cause: subnormal" in flushes_late
    assert not failures


def test_a_recording_made_on_a_wrong_kernel_convicts_it(wrong, tmp_path):
    """A recording holds TensorFlow's bits, whatever our kernel gave while it was made."""
    recording = tmp_path / "recording"
    command("run", "--record", recording, project_file("examples/train_masked_loss.py"), env=wrong)

    report = command("check", recording, env=wrong, status=1).stdout
    assert "got 0x00000000 (0.0), expected 0x80000000 (-0.0): sign of zero" in report
    assert "Relu6Grad, tensorflow rules" in report
    assert "MulNoNan, tensorflow rules" not in report
    assert "Same bits" in command("check", recording).stdout
