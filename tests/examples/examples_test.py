"""The main job: unmodified training scripts end with the same weights on our kernels."""

import re

import pytest

from samebits.tf import installed
from tests.support.counts import reported
from tests.support.programs import command, project_file, python


def train_both_ways(name):
    """Returns the steps and the launches."""
    path = project_file(f"examples/{name}")
    assert "samebits" not in path.read_text()
    ours = command("run", path, env={"SAMEBITS_BACKEND": "sim"})
    assert ours.stdout == python(path).stdout
    initial, final = re.findall(r"weights (\w+)", ours.stdout)
    assert initial != final
    assert ours.stdout.endswith(f"{final} finite\n")
    return ours.stdout.count("step "), reported(ours.stderr)


@pytest.mark.skipif(
    installed.tensorflow().__version__.startswith(("1.", "2.6.")), reason="needs Keras 3"
)
def test_mobilenet():
    assert train_both_ways("train_mobilenet.py") == (3, {"Relu6Grad": 3 * 35})


def test_masked_loss():
    assert train_both_ways("train_masked_loss.py") == (5, {"MulNoNan": 2 * 5, "Relu6Grad": 5})
