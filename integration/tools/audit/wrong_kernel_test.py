"""A recording holds TensorFlow's bits, whatever our kernel gave while it was made."""

from integration.support.variants import variant
from tests.support.programs import command, project_file

# Selects, as CANN does, under TensorFlow's rules too. So the two rule sets seem to agree.
SELECTS = ("if constexpr (kSemantics == Semantics::kCann) {", "if constexpr (true) {")


def test_a_recording_made_on_a_wrong_kernel_convicts_it(tmp_path):
    wrong = variant(tmp_path, {"kernels/ops/relu6_grad.h": SELECTS})
    recording = tmp_path / "recording"
    command("run", "--record", recording, project_file("examples/train_masked_loss.py"), env=wrong)

    report = command("check", recording, env=wrong, status=1).stdout
    assert "got 0x00000000 (0.0), expected 0x80000000 (-0.0): sign of zero" in report
    assert "Relu6Grad, tensorflow rules" in report
    assert "MulNoNan, tensorflow rules" not in report
    assert "Same bits" in command("check", recording).stdout
