"""`samebits compare` on the rarer kinds of program."""

import importlib.util
import signal
import subprocess
import sys
import time

import pytest

from tests.support.comparing import EAGER, changed, compare
from tests.support.programs import environment, is_running, script

KERAS = """
def main():
    model = tf.keras.Sequential([tf.keras.layers.Dense(8, activation=tf.nn.relu6),
        tf.keras.layers.Lambda({}), tf.keras.layers.Dense(8), tf.keras.layers.Dropout(0.2)])
    model.compile("adam", "mse")
    model.fit(np.random.randn(64, 4).astype("f"), np.random.randn(64, 8).astype("f"), epochs=2)
main()
"""
ESTIMATOR = """
def model(features, mode):
    hidden = tf.layers.dense(features, 8, tf.nn.relu6, name="first")
    loss = tf.reduce_mean(tf.square(tf.layers.dense({}(hidden), 1) - 1))
    step = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=step)
rows = np.random.randn(32, 4).astype("f")
data = lambda: tf.data.Dataset.from_tensor_slices(rows).shuffle(9).batch(8)
tf.estimator.Estimator(model, {}).train(data, max_steps={})
"""
IMPORTS = "import numpy as np, tensorflow as tf\n"
needs_estimator = pytest.mark.skipif(
    importlib.util.find_spec("tensorflow_estimator") is None, reason="TensorFlow 2.16 dropped it"
)


@pytest.mark.parametrize(("layer", "status"), [("tf.negative", 0), ("tf.sqrt", 1)])
def test_an_unseeded_keras_model_in_a_function(tmp_path, layer, status):
    report = compare(tmp_path, KERAS.format(layer), status, IMPORTS)
    assert len(report["runs"]) == 2 + status
    assert any("dense/kernel" in name for name in changed(report)) == bool(status)


@needs_estimator
@pytest.mark.parametrize(("layer", "status"), [("tf.negative", 0), ("tf.sqrt", 1)])
def test_an_unseeded_estimator(tmp_path, layer, status):
    report = compare(tmp_path, ESTIMATOR.format(layer, None, 1 if status else 4), status, IMPORTS)
    assert ("first/kernel" in changed(report)) == bool(status)


@needs_estimator
def test_an_estimator_that_finds_its_work_done(tmp_path):
    report = compare(tmp_path, ESTIMATOR.format("tf.square", "'model'", 4), 2, IMPORTS)
    assert report["repeats"] is False


def test_a_cached_result_is_not_the_same_outcome(tmp_path):
    text = """
    masked()
    if not os.path.exists("w.npy"):
        np.save("w.npy", slope([-1.0]).numpy())
    w = Variable(np.load("w.npy"))
    """
    assert compare(tmp_path, text, 2)["control"]["other_nodes_ran"]


def test_output_is_judged_without_variables_and_each_run_reads_the_same_input(tmp_path):
    with open(script(tmp_path, "-1.0", "input")) as stdin:
        report = compare(tmp_path, "print(slope(float(input())).numpy())", 1, stdin=stdin)
    assert report["differences"]["line"] == {"number": 1, "texts": ["nan", "0.0"]}


def test_the_exit_status_is_part_of_the_outcome(tmp_path):
    report = compare(tmp_path, "sys.exit(3 * int(np.isnan(slope(-1.0))))", 1)
    assert report["differences"]["statuses"] == [3, 0]


def test_a_workers_variables_count_even_if_it_skips_the_exit_handlers(tmp_path):
    script(tmp_path, EAGER + "w = Variable(slope(-1.0), name='w'); os._exit(0)", "child.py")
    driver = "import subprocess, sys; subprocess.run([sys.executable, 'child.py'])"
    assert list(changed(compare(tmp_path, driver, 1, ""))) == ["w"]


def test_a_program_that_refuses_determinism_is_still_compared(tmp_path):
    text = """
    tf.timestamp()
    w = Variable(tf.random.experimental.get_global_generator().normal([3]) + masked())
    """
    assert compare(tmp_path, text, 0)["differences"]["variable_count"] == 2


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        ("import samebits; samebits.enable(); w = Variable(slope(-1.0))", "chooses its own rules"),
        ("w = Variable(masked()); os.kill(os.getpid(), 9)", "before it could save its variables"),
        ("w = Variable(masked()); tf.math.multiply_no_nan(np.ones(1), 1)", "float64"),
        ("masked()", "no variables, and prints nothing"),
    ],
)
def test_an_equal_outcome_is_no_pass_if_something_was_missed(tmp_path, text, gap):
    assert any(gap in reason for reason in compare(tmp_path, text, 2)["not_examined"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_comparison_leaves_nothing(tmp_path, number):
    (tmp_path / "tmp").mkdir()
    code = "import os, time; os.symlink(str(os.getpid()), 'pid'); time.sleep(600)"
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "compare", "-c", code],
        env=environment(TMPDIR=tmp_path / "tmp"),
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "pid").is_symlink():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert not is_running(int((tmp_path / "pid").resolve().name))
    assert not list((tmp_path / "tmp").iterdir())
