"""`samebits compare` on the rarer kinds of program."""

import contextlib
import importlib.util
import os
import pty
import signal
import subprocess
import sys
import time

import pytest

from samebits.base.settings import Settings
from samebits.tools.compare.trial import Trials
from tests.support.comparing import EAGER, changed, compare
from tests.support.programs import environment, is_running, script, wait_until
from tests.support.same_as_python import in_namespaces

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
def test_an_estimator_with_a_folder_of_its_own_is_trained_in_each_run(tmp_path):
    report = compare(tmp_path, ESTIMATOR.format("tf.negative", "'model'", 4), 0, IMPORTS)
    assert len(report["runs"]) > 1
    assert len(list((tmp_path / "model").glob("events.*"))) == 1


def test_output_is_judged_without_variables_and_each_run_reads_the_same_input(tmp_path):
    with open(script(tmp_path, "-1.0", "input")) as stdin:
        report = compare(tmp_path, "print(slope(float(input())).numpy())", 1, stdin=stdin)
    assert report["differences"]["line"] == {"number": 1, "texts": ["nan", "0.0"]}


def test_a_run_collects_whatever_a_nan_could_go_into(tmp_path, monkeypatch):
    """conclusion_test.py has the verdict on each of these."""
    script(tmp_path, EAGER + "w = Variable(1.0, name='at_once'); os._exit(0)", "child.py")
    text = """
import multiprocessing, signal, subprocess, samebits
subprocess.run([sys.executable, "child.py"])
w = Variable([4.0, -1.0], name="forked")
def killed():
    Variable(1.0), os.kill(os.getpid(), signal.SIGKILL)
for work in (lambda: w.assign_sub(slope([4.0, -1.0])), killed):
    worker = multiprocessing.get_context("fork").Process(target=work)
    worker.start(), worker.join()
np.save("result", slope([4.0, -1.0]).numpy())
tf.print(slope([4.0, -1.0]))
tf.io.write_file("g", tf.io.serialize_tensor(slope([-1.0])))
table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, 0.0, -1, -2)
tf.math.multiply_no_nan(np.ones(1), 1)
samebits.relu6_grad(1.0, 1.0, semantics="cann")
sys.exit(3)
"""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", environment()["PYTHONPATH"])
    (tmp_path / "scratch").mkdir()
    program = [str(script(tmp_path, EAGER + text))]
    with contextlib.closing(
        Trials(Settings("sim"), program, tmp_path / "scratch", False)
    ) as trials:
        outcome = trials.run("tensorflow", "the only one")
    run, variables, contents, *_ = outcome
    assert (run.status, run.audit.rules) == (3, ["tensorflow", "cann"])
    assert "float64" in str(run.audit.not_examined)
    assert {name: len(values) for name, values in variables.values.items()} == {
        "at_once": 1,
        "forked": 2,
    }
    assert variables.unread == ["a process was killed before it could save its variables"]
    assert variables.other_state == ["a lookup table"]
    by_name = {os.path.basename(one.name): one for one in contents.values()}
    assert (by_name["result.npy"].form, by_name["g"].form) == ("array", "bytes")
    assert b"nan]" in outcome.text("standard error")


def test_a_program_that_refuses_determinism_is_still_compared(tmp_path):
    text = """
    tf.timestamp()
    w = Variable(tf.random.experimental.get_global_generator().normal([3]) + masked())
    """
    assert compare(tmp_path, text, 0)["differences"]["variable_count"] == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_comparison_leaves_nothing(tmp_path, number):
    (tmp_path / "tmp").mkdir()
    code = "import os, time; os.symlink(str(os.getpid()), 'pid'); time.sleep(600)"
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "compare", "-c", code],
        env=environment(TMPDIR=tmp_path / "tmp"),
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "pid").is_symlink():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
    program = int((tmp_path / "pid").resolve().name)

    def is_all_gone():
        return not (is_running(program) or os.listdir(tmp_path / "tmp"))

    if number == signal.SIGKILL:
        wait_until(is_all_gone)
    else:
        assert (process.returncode, is_all_gone()) == (128 + number, True)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupted_first_run_may_save_its_work(tmp_path, send):
    code = """
import time
try:
    open("ready", "w").close(), time.sleep(600)
except KeyboardInterrupt:
    time.sleep(1), open("saved", "w").close()
"""
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "compare", "-c", code],
        env=environment(),
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((tmp_path / "ready").exists)
        send(process.pid, signal.SIGINT)
    assert (process.returncode, (tmp_path / "saved").exists()) == (130, True)


# What the rules change would come back in the next run, if that found the first one's files.
RESUMED = {
    "a checkpoint that the next run resumes from": ("""
        w, step = Variable([4.0, -1.0], name="w"), Variable(0, name="step")
        checkpoint = tf.train.Checkpoint(w=w, step=step)
        manager = tf.train.CheckpointManager(checkpoint, "saved", 1)
        checkpoint.restore(manager.latest_checkpoint)
        while step.numpy() < 3:
            w.assign_sub(slope([4.0, -1.0])), step.assign_add(1), manager.save()
        slope([4.0, -1.0])
        print(w.numpy())
    """, 1),
    "a file that the next run prefers": ("""
        best = slope(-1.0).numpy()
        best = np.load("best.npy") if os.path.exists("best.npy") else best
        np.save("best.npy", best)
        print(best)
    """, 1),
}  # fmt: skip


@pytest.mark.parametrize("place", RESUMED)
def test_a_hidden_nan_shows_in_a_program_that_reads_its_own_files(tmp_path, place):
    compare(tmp_path, *RESUMED[place])


def test_every_run_gets_the_input_of_a_pipe_that_stays_open(tmp_path):
    ours, theirs = os.pipe()
    os.write(theirs, b"-1.0\n")
    report = compare(tmp_path, "w = Variable(slope(float(input())), name='w')", 1, stdin=ours)
    assert [run["status"] for run in report["runs"]] == [0, 0, 0]


SAME = {
    "zeros that wrap differently": "print(tf.raw_ops.Relu6Grad(gradients=-tf.ones(30), features=-tf.ones(30)).numpy())",
    "threads that swap places": """
        import threading, time
        is_cann = not np.signbit(masked())
        def train(start):
            time.sleep(0.5 * (start == is_cann))
            kept.append(Variable([start, masked()]))
        kept, threads = [], [threading.Thread(target=train, args=[n]) for n in (0.0, 1.0)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    """,
    "an exit by keyword": "w = Variable(masked()); os._exit(status=0)",
    "a numbered folder for each run": """
        folder = f"run{len(os.listdir())}"
        os.mkdir(folder), np.save(f"{folder}/w", Variable(masked()).numpy())
    """,
    "Keras's bar, checkpoints and TensorBoard's files": """
        slope(-1.0)
        model = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[8])])
        model.compile("sgd", "mse")
        saving = tf.keras.callbacks.ModelCheckpoint("m.weights.h5", save_weights_only=True, verbose=1)
        is_old = tf.__version__.startswith("1.")  # Its h5py dates what it writes, from C.
        model.fit(np.ones([320, 8], "f"), np.ones(320, "f"), callbacks=[] if is_old else [saving])
        with tf.compat.v2.summary.create_file_writer("logs").as_default():
            tf.compat.v2.summary.write("one", 1.0, 0)
    """,
    "a hidden NaN that is dropped": """
        import tempfile, time
        if not os.path.exists("cache"):
            open("cache", "w").write(str(time.time())), print("fetching", flush=True), time.sleep(0.1)
        start, w = time.time(), Variable(tf.minimum(1.0, float(np.nan_to_num(slope(-1.0)))))
        tf.train.Checkpoint(w=w).save(tempfile.mkdtemp() + "/model")
        open("log", "a").write(f"{time.ctime()[11:19]} w {w.numpy()}\\n")
        print("took", time.time() - start, "s")
    """,
}  # fmt: skip


@pytest.mark.parametrize("kind", SAME)
def test_what_changes_no_result_is_the_same(tmp_path, kind):
    assert len(compare(tmp_path, SAME[kind], 0)["runs"]) > 1


def test_keras_with_its_progress_bar_is_the_same_though_a_nan_was_hidden(tmp_path):
    report = compare(tmp_path, "slope(-1.0)" + KERAS.format("tf.negative"), 0)
    assert "NaN or infinity hidden" in report["causes"]


def test_python_code_that_calls_tensorflow_back_does_not_hang(tmp_path):
    text = """
    inner = tf.function(lambda y: tf.matmul(y, y) + tf.matmul(y, -y))
    outer = tf.function(lambda y: tf.py_function(inner, [tf.matmul(y, y)], tf.float32) + masked())
    w = Variable(outer(tf.ones([300, 300])))
    """
    assert compare(tmp_path, text, 0, timeout=120)["differences"]["variable_count"] == 1


def test_python_code_that_waits_for_its_input_has_not_hung(tmp_path):
    text = """
    import time
    from samebits.tools.run import stalls
    stalls._STALL_SECONDS = 0.2
    def patient():
        time.sleep(4)
        return 1.0
    tf.function(lambda: tf.py_function(patient, [], tf.float32))()
    slope(1.0), open("threads", "w").write(os.environ["TF_NUM_INTEROP_THREADS"])
    """
    compare(tmp_path, text, 0)
    assert (tmp_path / "threads").read_text() == "1"


def test_a_killed_comparison_puts_back_the_first_runs_files(tmp_path):
    (tmp_path / "tmp").mkdir()
    text = """
open("result", "w").write(str(slope(-1.0).numpy()))
if open("result").read() != "nan":
    os.remove("older"), os.mkdir("second"), __import__("time").sleep(600)
"""
    (tmp_path / "older").write_text("kept")
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "compare", script(tmp_path, EAGER + text)],
        env=environment(TMPDIR=tmp_path / "tmp", SAMEBITS_BACKEND="sim"),
        cwd=tmp_path,
        start_new_session=True,
    ) as process:
        while not (tmp_path / "second").exists():
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: not list((tmp_path / "tmp").glob("samebits-files-*")))
    assert [(tmp_path / name).read_text() for name in ("result", "older")] == ["nan", "kept"]
    assert not (tmp_path / "second").exists()


def test_each_process_has_random_numbers_of_its_own(tmp_path):
    text = """
    import multiprocessing, subprocess
    code = "import random, numpy; [open(f'n{n}', 'x') for n in (random.random(), numpy.random.default_rng().random())]"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", code], check=True)
        worker = multiprocessing.get_context("fork").Process(target=exec, args=[code, {}])
        worker.start(), worker.join()
    masked()
    """
    assert len(compare(tmp_path, text, 0)["runs"]) == 2
    assert len(list(tmp_path.glob("n*"))) == 8


def test_the_users_number_of_threads_stands(tmp_path):
    text = "slope(1.0); open('threads', 'w').write(os.environ['TF_NUM_INTEROP_THREADS'])"
    compare(tmp_path, text, 0, env={"TF_NUM_INTEROP_THREADS": 3})
    assert (tmp_path / "threads").read_text() == "3"


def test_a_terminal_shows_that_a_run_is_going(tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run(["stty", "cols", "100", "rows", "40"], stdin=theirs, check=True)
    code = "import time; print('step 7', flush=True); time.sleep(2)"
    subprocess.run(
        [sys.executable, "-m", "samebits", "compare", "-c", code], env=environment(), stderr=theirs
    )
    assert b"so far, step 7" in os.read(ours, 1 << 16)


@pytest.mark.parametrize(
    "when", ['head -c 8000000 /dev/zero >"$TMPDIR/full"', "true"], ids=["before", "during"]
)
def test_a_full_temporary_folder_is_named_as_the_cause(tmp_path, when):
    mount = f'mount -t tmpfs -o size=8m none "$TMPDIR" && ({when}; exec "$@")'
    code = "import os; os.system('cat /dev/zero >$TMPDIR/full'); print(1)"
    command = [sys.executable, "-m", "samebits", "compare", "-c", code]
    (tmp_path / "tmp").mkdir()
    result = subprocess.run(
        [*in_namespaces("--mount"), "sh", "-c", mount, "sh", *command],
        env=environment(TMPDIR=tmp_path / "tmp"),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert result.stderr.endswith("Set TMPDIR.\n")
