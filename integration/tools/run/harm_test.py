"""Programs beside other libraries and installations work, or end with a clear error."""

import os
import signal
import subprocess
import sys
import time

import pytest

from samebits.native import libraries, toolchain
from samebits.tf import installed
from tests.support.programs import IN_OUR_CHILD, command, environment, project_file, script
from tests.support.same_as_python import WORK, assert_same_as_python
from tests.support.screen import unwrapped


def test_another_librarys_kernel_does_not_collide_with_ours(tmp_path):
    config, library = installed.tensorflow().sysconfig, tmp_path / "rival.so"
    source = project_file("integration/tools/run/rival_kernel.cc")
    flags = ["-shared", "-fPIC", "-w", "-DNDEBUG", *config.get_compile_flags()]
    toolchain.run(
        [*toolchain.compiler(), *flags, source, "-o", library, *config.get_link_flags()], "it"
    )
    text = f"import tensorflow as tf\ntf.load_op_library({str(library)!r})\nprint(work())"
    assert "Audit of 1 call" in assert_same_as_python(tmp_path, WORK + text)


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


def test_a_run_of_another_installation_inside_is_audited(tmp_path, without_glue):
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
    assert "Audit of 1 call" in result.stderr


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
