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
FAILING = {"bug", "bug_in_a_fixture", "other_pattern", "float64"}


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
    assert "It came from the gradient of Sqrt, at heads_test.py:9" in output
    assert "mark it samebits_accept" in output
    assert (
        f"7 of 10 tests called MulNoNan, Relu6Grad, DivNoNan or ReluGrad. {len(failing) - 1} had a"
        in output
    )
    assert re.search("Not examined in .*test_float64: .*float64", output)


START = SUITE.partition("@pytest.fixture")[0] + "def bug(): grad(tf.sqrt, [-1.0, 2])\n"
HIDING_PLACES = """
import subprocess, sys, unittest, unittest.mock
bug()

class Cases(unittest.TestCase):
    def test_subtest(self):
        for first in (1.0, -1.0):
            with self.subTest(first=first):
                grad(tf.sqrt, [first, 2])

@pytest.mark.xfail
def test_xpass(): bug()
@pytest.mark.xfail
def test_xfail(): bug(), 1 / 0
@pytest.fixture(scope="module")
def trained(): bug()
@pytest.fixture
def gpu(): pytest.skip("none here")
def test_skipped(trained, gpu): pass
def test_after_the_skipped(trained): pass
@pytest.fixture
def cleaned():
    yield
    bug()
def test_teardown(cleaned): pass
def test_child(): subprocess.run([sys.executable, "-c", START + "bug()"], check=True)
def test_healthy():
    with unittest.mock.patch("builtins.open", unittest.mock.mock_open()) as opened:
        tf.function(lambda x: tf.math.divide_no_nan(x, x), autograph=False)(tf.ones(2))
    assert not opened.called
@pytest.fixture(scope="module")
def shared():
    yield
    bug()
def test_shared(shared): pass
@pytest.mark.samebits_accept
def test_last(): pass
"""
# As the plugins that rerun a test do: only the last attempt's reports are logged.
RERUNS = """
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    runtestprotocol(item, log=False, nextitem=nextitem)
    item._initrequest()
    runtestprotocol(item, nextitem=nextitem)
    return True
"""


def test_a_finding_counts_whatever_becomes_of_its_test(tmp_path):
    output = run(tmp_path, f"START = {START!r}{START}{HIDING_PLACES}", "--samebits", status=1)
    assert "7 had a finding that fails" in output
    assert ("Not examined in" in output, "::test_healthy" in output) == (False, False)
    for place in (
        "outside the tests",
        "::test_xpass",
        "::test_xfail",
        "::test_skipped",
        "::test_shared",
    ):
        assert re.search(f"^Finding in .*{place}: Relu6Grad", output, re.M)


def test_a_finding_counts_though_a_rerun_passes(tmp_path):
    script(tmp_path, RERUNS, "conftest.py")
    suite = START + "left = [bug]\ndef test_flaky(): left.pop()() if left else None"
    assert "1 passed" in run(tmp_path, suite, "--samebits", status=1)


@pytest.mark.parametrize(
    ("test", "status"),
    [
        ("def test_it(): pass", 2),
        ("def test_it(): both()", 2),
        ("@pytest.mark.samebits_accept\ndef test_it(): both()", 0),
    ],
    ids=["no call", "float64", "accepted"],
)
def test_it_fails_what_it_could_not_examine(tmp_path, test, status):
    both = "def both(): grad(tf.square, [1.0]), grad(tf.square, np.float64([1]))\n"
    run(tmp_path, START + both + test, "--samebits-strict", status=status)


def test_a_signal_that_a_test_blocks_stays_pending(tmp_path):
    suite = """
        import os, signal
        def test_it():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.kill(os.getpid(), signal.SIGUSR1)
            assert signal.SIGUSR1 in signal.sigpending()
    """
    assert "1 passed" in run(tmp_path, suite, "--samebits", status=2)


def test_the_tests_are_the_first_to_import_tensorflow(tmp_path):
    first = "import sys\nassert not {'numpy', 'tensorflow'} & set(sys.modules)"
    output = run(
        tmp_path, first + START + "def test_it(): grad(tf.square, [1.0])", "--samebits", status=0
    )
    assert "The gate passes. Judged on TensorFlow " in output


def test_without_the_flag_it_does_nothing(tmp_path):
    text = """
        import pytest, sys
        @pytest.mark.samebits_accept
        def test_it(): assert not {"tensorflow", "samebits.native"} & set(sys.modules)
    """
    assert "samebits" not in run(tmp_path, text, "-q", status=0)
