"""`samebits run` against plain `python`. Most of these need no TensorFlow, and do not import it."""

import os
import select
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.counts import reported
from tests.support.programs import command, environment, python, script, state_of
from tests.support.versions import IS_TF1

ON_SIMULATOR = {"SAMEBITS_BACKEND": "sim"}
SELF_PORTRAIT = """
import signal, sys
print(sys.argv, __name__, sys.path, sys.flags, sys.stdin.read())
print([str(signal.getsignal(number)) for number in (2, 13, 15)])
print("tensorflow" in sys.modules, "numpy" in sys.modules)
sys.exit(7)
"""
ONE_LAUNCH = """
import numpy as np
import tensorflow as tf

def masked():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        g = tf.compat.v1.placeholder(tf.float32)
        return session.run(tf.raw_ops.Relu6Grad(gradients=g, features=g), {g: -1})
"""


def run(*arguments, env=None, **options):
    return command("run", *arguments, env={**ON_SIMULATOR, **(env or {})}, **options)


@pytest.mark.parametrize(
    "program",
    [
        ["sub/program.py"],
        ["sub/program.py", "-m", "--semantics", "--", "a b", "--help", "$HOME", ""],
        ["-m", "sub.program", "--", "-h", "--audit"],
        ["-m", "sub.program", "-m", "x", "--", "--"],
    ],
)
def test_the_program_sees_what_it_sees_under_python(tmp_path, program):
    (tmp_path / "sub").mkdir()
    script(tmp_path / "sub", SELF_PORTRAIT)
    options = {"cwd": tmp_path, "status": 7, "input": "typed"}
    result = run(*program, **options)
    assert result.stdout == python(*program, **options).stdout
    assert result.stderr.count("samebits: route simulator, backend sim") == 1
    assert "no kernel was launched" in result.stderr


def test_an_existing_sitecustomize_still_runs(tmp_path):
    script(tmp_path, "MARK = 'theirs'", "sitecustomize.py")
    program = script(tmp_path, "import sitecustomize; print(sitecustomize.MARK)")
    paths = os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])
    assert run(program, env={"PYTHONPATH": paths}).stdout == "theirs\n"


@pytest.fixture
def counting(tmp_path):
    """(the launcher, the program's number). The program prints a line for each SIGTERM."""
    text = """
        import os, signal, sys
        signal.signal(signal.SIGTERM, lambda *_: os.write(1, b"got it\\n"))
        signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"no more\\n"))
        os.write(1, b"%d\\n" % os.getpid())
        while True:
            signal.pause()
    """
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "run", str(script(tmp_path, text))],
        env=environment(**ON_SIMULATOR),
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as launcher:
        yield launcher, int(launcher.stdout.readline())
        launcher.kill()


def arrivals(launcher):
    """The launcher deals with one signal after another, so a last one shows that it is done."""
    assert launcher.stdout.readline() == b"got it\n"
    launcher.send_signal(signal.SIGUSR1)
    return 1 + len(list(iter(launcher.stdout.readline, b"no more\n")))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(counting, send):
    send(counting[0].pid, signal.SIGTERM)
    assert arrivals(counting[0]) == 1


def test_a_signal_to_the_launcher_and_then_to_the_program_arrives_once(counting):
    launcher, program = counting
    for _ in range(20):  # On a busy machine, this test may itself come too late.
        launcher.terminate()
        while state_of(program) != "stopped" and not select.select([launcher.stdout], [], [], 0)[0]:
            pass
        os.kill(program, signal.SIGTERM)
        is_in_time, count = state_of(program) == "stopped", arrivals(launcher)
        if is_in_time:
            break
    assert (is_in_time, count) == (True, 1)


def test_a_signal_that_missed_the_launcher_hides_no_later_one(counting):
    launcher, _ = counting
    others = [str(child.pid) for child in psutil.Process(launcher.pid).children()]
    subprocess.run(["sh", "-c", 'kill "$@"', "sh", *others], check=True)  # as `pkill python` may
    assert arrivals(launcher) == 1
    launcher.terminate()
    assert arrivals(launcher) == 1


def test_nothing_to_run():
    assert "Nothing to run" in run(status=2).stderr
    assert "invalid choice" in run("--semantics", "numpy", "x.py", status=2).stderr
    assert "can't open file" in run("missing.py", status=2).stderr


def test_children_get_our_kernels_and_the_programs_settings_come_first(tmp_path):
    script(tmp_path, ONE_LAUNCH, "launch.py")
    program = script(
        tmp_path,
        """
        import multiprocessing, os, subprocess, sys

        def work():
            import launch
            print(launch.masked(), flush=True)

        if __name__ == "__main__":
            forked = multiprocessing.get_context("fork").Process(target=work)
            forked.start()
            forked.join()
            subprocess.run([sys.executable, "-c", "import program; program.work()"], check=True)
            import tensorflow as tf
            tf.config.threading.set_intra_op_parallelism_threads(1)  # fails once it has started
            work()
            import samebits
            print({op: count for op, count in samebits.launches().items() if count})
        """,
    )
    result = run("--semantics", "cann", program, cwd=tmp_path)
    assert result.stdout.splitlines() == ["0.0"] * 3 + ["{'Relu6Grad': 3}"]
    title, launches = result.stderr.splitlines()[-2:]
    assert title.endswith("cann rules")
    assert reported(launches) == {"Relu6Grad": 3}


@pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile")
def test_both_ways_into_xla_are_reported(tmp_path):
    program = script(
        tmp_path,
        """
        import os
        os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
        import tensorflow as tf

        x = tf.ones([100])
        tf.function(lambda x: tf.sin(tf.math.multiply_no_nan(tf.exp(x), tf.cos(x)) + x))(x)
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.function(lambda x: tf.nn.relu6(x), jit_compile=True)(x)
        tape.gradient(y, x)
        """,
    )
    report = run(program).stderr
    assert "warning: XLA compiled MulNoNan away" in report
    assert "warning: XLA compiled Relu6Grad away" in report
    assert "no kernel was launched: no MulNoNan or Relu6Grad reached samebits" in report


@pytest.mark.skipif(IS_TF1, reason="needs TensorFlow 2's control flow")
def test_a_branch_that_xla_clustered_is_reported(tmp_path):
    program = script(
        tmp_path,
        """
        import os
        os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
        import tensorflow as tf
        from tensorflow.python.ops.cond_v2 import indexed_case

        @tf.function
        def choose(which, x):
            y = tf.exp(x)
            branches = [lambda: tf.math.multiply_no_nan(y, x), lambda: y + x, lambda: y - x]
            chosen = indexed_case(which, branches, lower_using_switch_merge=False)
            return tf.sin(tf.cos(chosen) + x)

        choose(tf.constant(0), tf.ones([100]))
        """,
    )
    assert "warning: XLA compiled MulNoNan away" in run(program).stderr


@pytest.mark.parametrize("order", ["{0}; {1}", "{1}; {0}"], ids=["theirs first", "ours first"])
def test_a_projects_module_and_the_standard_one_of_that_name_stay_apart(tmp_path, order):
    for name in ("html", "shlex", "filecmp"):
        script(tmp_path, "print('loaded', __name__); MARK = 'theirs'", f"{name}.py")
    # It stands for TensorFlow, whose own import of those would be the project's business.
    hook = "from samebits.tools.run import hook; hook._take_over = lambda _: None"
    script(tmp_path, hook, "tensorflow.py")
    program = script(
        tmp_path, order.format("import html", "import tensorflow") + "; print(html.MARK)"
    )
    assert run("--audit", program, cwd=tmp_path).stdout == "loaded html\ntheirs\n"


def test_tensorflows_loader_is_its_own(tmp_path):
    text = """
        import importlib.util, pickle
        print(type(pickle.loads(pickle.dumps(importlib.util.find_spec("tensorflow").loader))))
        import tensorflow as tf
        print(type(tf.__loader__), type(pickle.loads(pickle.dumps(tf.__spec__)).loader))
    """
    program = script(tmp_path, text)
    assert run(program).stdout == python(program).stdout
