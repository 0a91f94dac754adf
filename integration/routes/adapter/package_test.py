"""`samebits package`, with a stand-in for CANN's CMake."""

import json
import re
import subprocess

import pytest

from integration.support.machine import Machine
from tests.support.programs import command, python
from tests.support.screen import unwrapped

VENDOR = "packages/vendors/samebits"


def test_a_built_package_is_found_until_cann_changes(tmp_path):
    machine = Machine(tmp_path)
    package = tmp_path / "it's here" / VENDOR
    advice = command("package", "it's here", env=machine.env, cwd=tmp_path).stdout.splitlines()[-1]
    shell = f'ASCEND_CUSTOM_OPP_PATH=/theirs; {advice}; printf %s "$ASCEND_CUSTOM_OPP_PATH"'
    path = subprocess.check_output(["sh", "-c", shell], text=True)
    assert path == f"{package}:/theirs"
    assert (package / "op_impl/ai_core/tbe/op_tiling/liboptiling.so").is_symlink()

    def found(**changes):
        ask = "from samebits.base import settings; from samebits.routes.adapter import package\n"
        ask += "print(package.find(settings.read()))"
        return python("-c", ask, env={**machine.env, **changes}).stdout.strip()

    assert found(ASCEND_CUSTOM_OPP_PATH=path) == str(package)
    assert found().startswith(str(tmp_path / "cache"))
    assert machine.trace() == ["configure"]
    machine.set_cann_version("9.2.0")
    assert found(ASCEND_CUSTOM_OPP_PATH=path) == "None"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("compiler", "Kernel Compilation Error"),
        ("compiler SamebitsRelu6Grad", "Kernel Compilation Error"),
        ("no kernels", "without op_impl/ai_core/tbe/kernel"),
        ("one type", "without op_impl/ai_core/tbe/kernel/ascend950/samebits_"),
    ],
)
def test_a_failed_build_says_why_and_leaves_nothing(tmp_path, fault, message):
    env = {**Machine(tmp_path).env, "STAND_IN_FAULT": fault}
    assert message in command("package", tmp_path / "out", status=2, env=env).stderr
    assert not (tmp_path / "out").exists()
    assert not [path for path in (tmp_path / "cache").glob("operators-*") if path.is_dir()]


def test_an_op_that_was_not_chosen_cannot_take_the_package_down(tmp_path):
    env = {**Machine(tmp_path).env, "STAND_IN_FAULT": "compiler SamebitsDivNoNan"}
    result = command("package", tmp_path / "out", env=env)
    package = tmp_path / "out" / VENDOR
    assert "CANN could not build DivNoNan" in result.stdout
    assert "Kernel Compilation Error" in (package / "samebits.missing").read_text()
    claimed = json.loads((package / "framework/tensorflow/npu_supported_ops.json").read_text())
    assert {"MulNoNan", "Relu6Grad", "SamebitsReluGrad"} <= set(claimed)
    assert "SamebitsDivNoNan" not in claimed
    chosen = command("package", "--ops", "all", tmp_path / "all", env=env, status=2)
    assert "Kernel Compilation Error" in chosen.stderr


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("", "ok", VENDOR),
        ("old generator", "warning", "FormatAgnostic"),
        ("compiler SamebitsReluGrad", "warning", "could not build ReluGrad"),
    ],
)
def test_the_doctor_warns_of_what_a_package_lacks(tmp_path, fault, verdict, words):
    env = {**Machine(tmp_path).env, "STAND_IN_FAULT": fault}
    command("package", tmp_path / "out", env=env)
    report = unwrapped(command("doctor", env={**env, "SAMEBITS_BACKEND": "sim"}).stdout)
    assert re.search(f"package {verdict} .*{words}", report), report
