import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.programs import command, environment, python


@pytest.mark.parametrize(
    "env",
    [
        {"SAMEBITS_BACKEND": "sim-checked"},
        {"SAMEBITS_BACKEND": "sim", "SAMEBITS_SIM_ISA": "portable"},
    ],
)
def test_the_whole_suite_on_the_other_builds_of_the_simulator(env):
    result = command("check", "--json", env=env)
    report = json.loads(result.stdout)
    assert (report["backend"], report["mismatches"]) == (env["SAMEBITS_BACKEND"], 0)
    assert report["elements"] > 10_000_000
    assert "case/s" not in result.stderr


def test_a_terminal_gets_a_progress_bar_and_a_report():
    ours, theirs = pty.openpty()
    env = environment(SAMEBITS_BACKEND="sim")
    subprocess.run(["stty", "cols", "100", "rows", "40"], stdin=theirs, check=True)
    with subprocess.Popen(
        [sys.executable, "-m", "samebits", "check"], env=env, stdout=theirs, stderr=theirs
    ) as check:
        os.close(theirs)
        shown = b""
        try:
            while True:
                shown += os.read(ours, 4096)
        except OSError:  # the terminal's way to say that it has closed
            pass
    assert check.returncode == 0
    assert b"case/s" in shown
    assert b"Same bits: 0 mismatches" in shown
    assert b"route simulator, backend sim" in shown


@pytest.mark.parametrize(
    ("env", "text"),
    [
        ({"SAMEBITS_BACKEND": "gpu"}, "Unknown SAMEBITS_BACKEND 'gpu'. Unset it, or use auto"),
        ({"SAMEBITS_BACKEND": "sim", "SAMEBITS_SIM_ISA": "mmx"}, "Choose from: portable"),
    ],
)
def test_a_bad_setting_exits_2(env, text):
    for arguments in (["check"], ["run", "anything.py"]):
        result = command(*arguments, env=env, status=2)
        assert text in result.stderr
        assert "Traceback" not in result.stderr


@pytest.mark.parametrize("arguments", [["check"], ["run", "anything.py"], ["bench"]])
def test_no_tensorflow_exits_2(arguments):
    hidden = "import runpy, sys; sys.modules['tensorflow'] = None\n"
    hidden += "runpy.run_module('samebits', run_name='__main__')"
    result = python("-c", hidden, *arguments, env={"SAMEBITS_BACKEND": "sim"}, status=2)
    assert "TensorFlow is not installed" in result.stderr
    assert 'pip install ".[tf]"' in result.stderr


def test_built_in_kernels_need_an_adapter():
    env = {"SAMEBITS_BACKEND": "sim"}
    message = command("check", "--built-in", env=env, status=2).stderr
    assert "only through npu_bridge or npu_device, and this is the simulator route" in message
    assert "only a recording" in command("check", "--built-in", "--exhaustive", status=2).stderr


def test_import_is_light_and_version_is_known():
    loaded = python("-c", "import samebits, sys; samebits.launches(); print(*sys.modules)").stdout
    assert not {"tensorflow", "numpy"} & set(loaded.split())
    assert command("--version").stdout.startswith("samebits 0.")


def test_the_reference_does_not_depend_on_the_callers_switches():
    env = {"SAMEBITS_BACKEND": "sim", "TF2_BEHAVIOR": "1", "TF_ENABLE_ONEDNN_OPTS": "1"}
    report = json.loads(command("check", "--json", "--ops", "Relu6Grad", env=env).stdout)
    assert (report["mismatches"], report["departures"]) == (0, 0)
