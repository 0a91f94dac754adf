"""What happens on a TensorFlow whose private parts have moved, or that we have not tested."""

import json
import os

import pytest

from samebits import SamebitsError
from samebits.tf import installed, patches
from tests.support.programs import command, environment, python, script
from tests.support.versions import IS_TF1

os.environ["SAMEBITS_BACKEND"] = "sim"
WORK = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
tf.math.multiply_no_nan(2.0, 3.0)
"""
# It runs just before our hook does, which waits for the same import to end.
AFTER_THE_IMPORT = """
import importlib.machinery, sys

class Finder:
    def find_spec(self, name, path=None, target=None):
        if name == "tensorflow":
            spec = importlib.machinery.PathFinder.find_spec(name)
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (execute(module), exec({!r}))
            return spec

sys.meta_path.insert(1, Finder())
"""
MOVED = "from tensorflow.python.eager import function; del function.ConcreteFunction._call_flat"
without_xla = pytest.mark.skipif(IS_TF1, reason="TensorFlow 1 has no jit_compile to watch")


def with_tensorflow_changed(folder, change):
    script(folder, AFTER_THE_IMPORT.format(change), "sitecustomize.py")
    return {"PYTHONPATH": os.pathsep.join([str(folder), environment()["PYTHONPATH"]])}


@without_xla
def test_a_patch_that_cannot_be_applied_makes_the_audit_incomplete(tmp_path):
    env = with_tensorflow_changed(tmp_path, MOVED)
    options = ["--fail-on", "any", "--audit-json", tmp_path / "audit.json"]
    result = command("run", *options, "-c", WORK, env=env, status=2)
    report = json.loads((tmp_path / "audit.json").read_text())
    assert report["calls"] == 1
    assert [gap["reason"] for gap in report["not_examined"]] == [
        "samebits could not find the lines of the program's nodes",
        "samebits could not follow NaNs through eager code",
        "samebits could not account for the graphs and the eager calls that run",
    ]
    assert "_call_flat" in result.stderr


@without_xla
def test_it_makes_the_audit_of_a_block_incomplete_too():
    code = f"""{MOVED}
import samebits
with samebits.auditing() as audit:
    samebits.multiply_no_nan(2.0, 3.0)
print(audit.report.calls, audit.report.complete)
"""
    assert python("-c", code).stdout == "1 False\n"


def test_a_patch_that_is_needed_stops_the_work():
    with pytest.raises(SamebitsError, match=r"cannot go on.*_gone"), patches.needed("go on"):
        patches.replace(os, "_gone", None)
    assert not hasattr(os, "_gone")


@without_xla
def test_an_untested_tensorflow_gets_one_warning_in_all_the_processes_of_a_run(tmp_path):
    change = "import samebits.tf.installed as i; i.version = lambda: '2.99.0'"
    program = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {WORK!r}])\n{WORK}"
    errors = command("run", "-c", program, env=with_tensorflow_changed(tmp_path, change)).stderr
    assert errors.count("warning: samebits has not been tested with TensorFlow 2.99.0") == 1
    assert "launches: MulNoNan 2" in errors


def test_which_versions_count_as_tested():
    versions = ["1.14.0", "1.15.5", "2.6.5", "2.9.0", "2.16.2", "2.22.0-rc1", "2.23.0", "3.0.0"]
    tested = [version for version in versions if installed.Facts(version).is_tested]
    assert tested == ["1.15.5", "2.6.5", "2.16.2", "2.22.0-rc1"]
