"""`samebits doctor` on broken machines. A one-line module plays TensorFlow, to save its import."""

import os
import platform
import re

import pytest

from tests.support.programs import ONLY_A_CPU, command, environment


@pytest.fixture
def doctor(tmp_path):
    def run(status, tensorflow='__version__ = "2.22.0"', adapter=None, **changes):
        (tmp_path / "tensorflow.py").write_text(f"{tensorflow}\n{ONLY_A_CPU}")
        (tmp_path / "sitecustomize.py").write_text(  # hides a real adapter
            "import sys\n"
            + "".join(
                f"sys.modules[{n!r}] = None\n" for n in {"npu_bridge", "npu_device"} - {adapter}
            )
        )
        if adapter:
            (tmp_path / adapter).mkdir()
            (tmp_path / adapter / "__init__.py").write_text("raise SystemExit('imported')")
        env = {
            "PYTHONPATH": f"{tmp_path}{os.pathsep}{environment()['PYTHONPATH']}",
            "SAMEBITS_CACHE": tmp_path / "cache",
            **dict.fromkeys(["SAMEBITS_BACKEND", "ASCEND_HOME_PATH"]),
            **changes,
        }
        result = command("doctor", env=env, status=status)
        assert "Traceback" not in result.stderr
        rows = re.findall(
            r"^(\w+) +(ok|unused|warning|PROBLEM) +(.*(?:\n +.*)*)", result.stdout, re.M
        )
        assert len(rows) == 10, result.stdout
        return {topic: f"{verdict}: {text}" for topic, verdict, text in rows}

    return run


def problems(report):
    return [topic for topic, text in report.items() if text.startswith("PROBLEM")]


def test_a_laptop_is_fine_for_the_simulator(doctor):
    report = doctor(0)
    assert report["TensorFlow"] == "ok: 2.22.0"
    assert re.match(r"unused: .*set_env\.sh", report["CANN"])
    assert report["route"] == "ok: route simulator, backend sim (on the host, not an NPU)"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Other processors have no AVX2")
def test_a_processor_without_avx2_is_slow_and_not_in_the_way(doctor):
    assert re.match("(?s)warning: .*without AVX2", doctor(0, SAMEBITS_SIM_ISA="portable")["route"])


def test_the_npu_needs_cann(doctor):
    report = doctor(1, SAMEBITS_BACKEND="npu")
    assert problems(report) == ["CANN", "chip", "route"]


def test_an_adapter_needs_its_own_tensorflow_and_the_package(doctor):
    report = doctor(1, adapter="npu_bridge")
    assert problems(report) == ["CANN", "chip", "adapter", "package"]
    assert "TensorFlow 1.15" in report["adapter"]
    assert "route adapter" in report["route"]


def test_an_unsupported_tensorflow_and_a_compiler_that_fails(doctor):
    report = doctor(1, tensorflow='__version__ = "2.9.0"', CXX="false")
    assert problems(report) == ["TensorFlow", "compiler"]
    assert "2.9.0 is not supported" in report["TensorFlow"]
    assert "set CXX" in report["compiler"]


def test_everything_broken_at_once(doctor, tmp_path):
    report = doctor(
        1,
        tensorflow="import os; os.write(2, b'\\xff\\x1b[2J last words'); os.abort()",
        CXX="'unclosed",
        SAMEBITS_CACHE=tmp_path / "tensorflow.py/cache",
        SAMEBITS_BACKEND="gpu",
        ASCEND_HOME_PATH=tmp_path / "\x1b[2J\udcff",
    )
    assert problems(report) == ["TensorFlow", "compiler", "cache", "route"]
    assert re.search(r"(?s)SIGABRT.*last words.*pip install", report["TensorFlow"])
    assert "not a folder" in report["CANN"]
    assert "\x1b" not in "".join(report.values())
