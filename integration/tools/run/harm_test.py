"""Programs that use TensorFlow end as they do under `python`, or else with a clear error."""

import os
import signal
import subprocess
import sys
import time

import pytest

from samebits.native import libraries, toolchain
from samebits.tf import installed
from tests.support.programs import IN_OUR_CHILD, command, environment, project_file, script
from tests.support.same_as_python import assert_same_as_python, in_namespaces
from tests.support.screen import unwrapped

WORK = """
import multiprocessing, os, sys, threading, time

def work(size=3):
    import tensorflow as tf
    return float(tf.reduce_sum(tf.math.multiply_no_nan(tf.ones(size), tf.ones(size))))

"""
PROGRAMS = {
    "imports it after the main thread has ended": """
threading.Timer(0.5, lambda: print(work())).start()
""",
    "reuses standard error": """
print(work(), flush=True)
os.close(2)
data = open("data", "w")
data.write(str(work()))
data.flush()
""",
    "forks a pool after its first work": """
work()
import numpy as np, tensorflow as tf
ones = tf.constant(np.ones(40000, "f"))
def product(_):
    return tf.math.multiply_no_nan(ones, ones).numpy().sum()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(product, range(2)))
""",
    "broadcasts by accident": """
import tensorflow as tf
try:
    tf.math.multiply_no_nan(tf.ones([2000000, 1]), tf.ones([2000000]))
except tf.errors.ResourceExhaustedError:
    print("too large")
""",
    "uses a type that we lack": """
import tensorflow as tf
print(tf.math.multiply_no_nan(tf.constant([1j, 2]), tf.constant([0j, 3])).numpy())
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_output_files_and_status_are_as_under_python(tmp_path, name):
    assert "never took over" not in assert_same_as_python(tmp_path, WORK + PROGRAMS[name])


def test_another_librarys_kernel_does_not_collide_with_ours(tmp_path):
    config, library = installed.tensorflow().sysconfig, tmp_path / "rival.so"
    source = project_file("integration/tools/run/rival_kernel.cc")
    flags = ["-shared", "-fPIC", "-w", "-DNDEBUG", *config.get_compile_flags()]
    toolchain.run(
        [*toolchain.compiler(), *flags, source, "-o", library, *config.get_link_flags()], "it"
    )
    text = f"import tensorflow as tf\ntf.load_op_library({str(library)!r})\nprint(work())"
    assert "Audit of 1 call" in assert_same_as_python(tmp_path, WORK + text)


def test_a_temporary_folder_that_fills_up(tmp_path):
    mount = 'mount -t tmpfs -o size=8m none "$TMPDIR" && exec "$@"'
    prefix = [*in_namespaces("--mount"), "sh", "-c", mount, "sh"]
    text = 'os.system("cat /dev/zero 2>/dev/null >$TMPDIR/full")\nprint(work())'
    assert "Audit of 1 call" in assert_same_as_python(tmp_path, WORK + text, prefix=prefix)


@pytest.fixture
def without_glue(tmp_path):
    """A samebits whose glue is still to be built, as after `pip install`."""
    for part in ("python/samebits", *toolchain.SHIPPED_FOLDERS):
        for path in (toolchain.source_root() / part).rglob("*"):
            copy = tmp_path / "clone" / path.relative_to(toolchain.source_root())
            if path.is_file() and path.name not in (libraries.GLUE_KEY, libraries.GLUE_LIBRARY):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(path.read_bytes())
    places = {"PYTHONPATH": tmp_path / "clone/python", "SAMEBITS_CACHE": tmp_path / "cache"}
    return {**places, "SAMEBITS_BACKEND": "sim"}


@pytest.mark.parametrize(
    "text",
    [
        "with multiprocessing.Pool(2) as pool:\n    print(pool.map(work, [1, 2]))",
        "thread = threading.Thread(target=work); thread.start(); thread.join()",
        "os.close(2); data = open('data', 'w')\ntry:\n    work()\nexcept BaseException:\n    pass",
    ],
    ids=["in a pool", "in a thread", "where it is swallowed"],
)
def test_a_first_build_that_fails_ends_the_run(tmp_path, without_glue, text):
    (tmp_path / "data").touch()
    env = {**without_glue, "CXX": "false"}
    result = command(
        "run", script(tmp_path, WORK + text), cwd=tmp_path, env=env, status=2, timeout=240
    )
    assert "Building the glue for TensorFlow" in result.stderr
    assert "samebits" not in (tmp_path / "data").read_text()


def test_damaged_glue_is_built_again(tmp_path, without_glue):
    program = script(tmp_path, WORK + "print(work())")
    assert "once" in command("run", program, env=without_glue).stderr
    (glue,) = (tmp_path / "cache").rglob(libraries.GLUE_LIBRARY)
    os.truncate(glue, glue.stat().st_size // 2)
    result = command("run", program, env=without_glue)
    assert result.stdout == "3.0\n"
    assert "its cached copy is damaged" in result.stderr


def test_a_run_of_another_installation_inside_works_and_is_said_to_be_missed(
    tmp_path, without_glue
):
    script(tmp_path, WORK + "print(work())", "inner.py")
    path = without_glue["PYTHONPATH"]
    text = f"""
        import os, sys
        os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].split(":")[0] + ":{path}"
        os.execv(sys.executable, [sys.executable, "-m", "samebits", "run", "inner.py"])
    """
    env = {**without_glue, "PYTHONPATH": environment()["PYTHONPATH"]}
    result = command("run", "--audit", script(tmp_path, text), cwd=tmp_path, env=env)
    assert result.stdout == "3.0\n"
    assert "a child (inner.py) may have run TensorFlow without samebits" in unwrapped(result.stderr)


def test_ctrl_c_while_the_recorder_drains_keeps_the_audit(tmp_path):
    # Its reference never answers, so only the interruption can end the recorder.
    stall = f"import time\nif {IN_OUR_CHILD}:\n    time.sleep(500)"
    script(tmp_path, stall, "sitecustomize.py")
    paths = os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])
    options = ["--audit-json", "audit.json", "--record", "calls"]
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "run", *options, "-c", WORK + "work()"],
        cwd=tmp_path,
        env=environment(SAMEBITS_BACKEND="sim", PYTHONPATH=paths),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as launcher:
        while launcher.poll() is None and not (tmp_path / "audit.json").exists():
            time.sleep(0.05)
        os.killpg(launcher.pid, signal.SIGINT)
        report = launcher.communicate(timeout=120)[1]
    assert "calls not recorded: 1. The recorder was interrupted." in report
    assert "CANN's rules would give the same bits" in unwrapped(report)
