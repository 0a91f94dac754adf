"""`pytest --samebits`, on a suite of its own."""

import re

import pytest

from tests.support.programs import python, script

SUITE = """
import numpy as np, pytest, tensorflow as tf
tf.compat.v1.enable_eager_execution()

def grad(f, x):
    x = tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = f(tf.nn.relu6(x))
    return tape.gradient(y, x)

@pytest.fixture
def trained():
    return grad(tf.sqrt, [-1.0, 2])

def test_healthy(): grad(tf.square, [1.0, 2])
def test_bug(): grad(tf.sqrt, [-1.0, 2])
def test_bug_in_a_fixture(trained): pass
def test_sign_of_zero(): grad(tf.negative, [-1.0, 2])
def test_without_our_ops(): pass
def test_float64(): grad(tf.sqrt, np.float64([-1, 2]))
@pytest.mark.samebits_accept
def test_on_purpose(): grad(lambda h: h * np.nan, [-1.0, 2])
@pytest.mark.samebits_accept("Relu6Grad*")
def test_matching_pattern(): grad(tf.sqrt, [-1.0, 2])
@pytest.mark.samebits_accept("metrics/*")
def test_other_pattern(): grad(tf.sqrt, [-1.0, 2])
@pytest.mark.skip
def test_skipped(): pass
"""
FAILING = {"bug", "bug_in_a_fixture", "other_pattern"}


def run(folder, text, *options, status):
    script(folder, text, "heads_test.py")
    # An installed samebits is found without -p.
    words = ["-m", "pytest", "-p", "samebits.pytest_plugin", "--strict-markers", "-rf", *options]
    env = {"SAMEBITS_BACKEND": "sim", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    return python(*words, "heads_test.py", cwd=folder, env=env, status=status).stdout


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        (["--samebits"], FAILING),
        (["-p", "xdist.plugin", "-n", "2", "--samebits=any"], {*FAILING, "sign_of_zero"}),
    ],
    ids=["alone", "with xdist"],
)
def test_it_fails_the_tests_with_a_finding(tmp_path, options, failing):
    output = run(tmp_path, SUITE, *options, status=1)
    assert set(re.findall(r"^FAILED \S+::test_(\w+)", output, re.M)) == failing
    assert "It came from the gradient of Sqrt, at heads_test.py:10" in output
    assert "To get the line of the Sqrt itself, use tf.function." in output
    assert "mark it samebits_accept" in output
    assert f"7 of 9 tests called MulNoNan or Relu6Grad. {len(failing)} had a finding" in output
    assert re.search("Not examined in .*test_float64: .*float64", output)


def test_strict_fails_what_could_not_be_examined_unless_it_is_accepted(tmp_path):
    suite = SUITE + "@pytest.mark.samebits_accept\ndef test_float64_on_purpose(): test_float64()\n"
    output = run(tmp_path, suite, "--samebits-strict", status=1)
    assert set(re.findall(r"^FAILED \S+::test_(\w+)", output, re.M)) == {*FAILING, "float64"}


def test_without_the_flag_it_does_nothing(tmp_path):
    text = """
        import pytest, sys
        @pytest.mark.samebits_accept
        def test_it(): assert not {"tensorflow", "samebits.native"} & set(sys.modules)
    """
    assert "samebits" not in run(tmp_path, text, "-q", status=0)
