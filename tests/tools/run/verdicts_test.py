"""Verdicts on real programs say what was examined, and under which rules."""

import json
import os
import re

import numpy as np
import pytest

import samebits
from tests.support.counts import all_reported
from tests.support.programs import IN_OUR_CHILD, command, environment, python, script

os.environ["SAMEBITS_BACKEND"] = "sim"
START = """
import tensorflow as tf

def slope(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.sqrt(tf.nn.relu6(x))
    return tape.gradient(y, x)

tf.math.multiply_no_nan(tf.ones(2), tf.ones(2))
"""
ESCAPES = """
wide = tf.constant(-1.0, tf.float64)
slope(wide)
with tf.name_scope("wide"):
    tf.function(lambda x: tf.raw_ops.MulNoNan(x=x, y=x + 2, name="in_a_graph"))(wide)
tf.function(slope, jit_compile=True)(wide)
"""


def audit(folder, text, *options, status=0):
    options = ["--audit-json", "audit.json", *options]
    result = command("run", *options, script(folder, text), cwd=folder, status=status)
    return json.loads((folder / "audit.json").read_text()), result.stderr


def test_nodes_that_escape_fail_the_gate_until_they_are_accepted(tmp_path):
    report, errors = audit(tmp_path, START + ESCAPES, "--fail-on", "training", status=2)
    assert (report["complete"], report["changes_training"], report["calls"]) == (False, False, 1)
    assert {
        (gap["name"].split("/")[-1], gap["op"], gap["reason"]) for gap in report["not_examined"]
    } == {
        ("Relu6Grad", "Relu6Grad", "samebits has no kernel of its type, float64"),
        ("in_a_graph", "MulNoNan", "samebits has no kernel of its type, float64"),
        ("Relu6Grad", "Relu6Grad", "XLA compiled it"),
    }
    assert "same bits" not in errors
    assert "INCOMPLETE: 3 nodes went unexamined" in errors

    accept = ["--accept", "*Relu6Grad", "--accept", "*in_a_graph"]
    report, _ = audit(tmp_path, START + ESCAPES, "--fail-on", "training", *accept)
    assert (report["complete"], report["accepted"]["not_examined"]) == (True, 3)


@pytest.mark.parametrize(("text", "status"), [("", 0), ("slope(tf.constant(-1.0))", 1)])
def test_the_gate_on_a_driver_whose_child_trains(tmp_path, text, status):
    script(tmp_path, START + text, "child.py")
    driver = "import os, subprocess, sys; subprocess.run([sys.executable, 'child.py']); os._exit(0)"
    report, _ = audit(tmp_path, driver, "--fail-on", "training", status=status)
    assert (report["complete"], report["calls"]) == (True, 1 + status)


def test_an_outer_run_sees_the_calls_of_an_inner_one(tmp_path):
    script(tmp_path, START, "inner.py")
    inner = "[sys.executable, '-m', 'samebits', 'run', '--audit-json', 'inner.json', 'inner.py']"
    report, errors = audit(tmp_path, f"import subprocess, sys; subprocess.run({inner}, check=True)")
    assert (report["complete"], report["calls"]) == (True, 1)
    assert samebits.load_audit(tmp_path / "inner.json").calls == 1
    assert all_reported(errors) == 2 * [{"MulNoNan": 1}]


def test_the_report_names_the_rules_that_ran(tmp_path):
    program = script(tmp_path, "import samebits; samebits.enable()" + START)
    assert "NPU), tensorflow rules\n" in command("run", "--semantics", "cann", program).stderr


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ("stock(**inputs) + 1", 1, "DIFFERENT"),
        ("len(None)", 2, "TypeError"),  # which does not mean that it lacks the type
    ],
)
def test_a_tensorflow_that_departs_in_an_unknown_way_fails_the_check(
    tmp_path, change, status, words
):
    text = f"""
        if {IN_OUR_CHILD}:  # the reference's process
            import tensorflow as tf
            stock = tf.raw_ops.Relu6Grad
            tf.raw_ops.Relu6Grad = lambda **inputs: {change}
    """
    script(tmp_path, text, "sitecustomize.py")
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])}
    result = command("check", env=env, status=status)
    assert words in result.stdout + result.stderr
    assert "Same bits" not in result.stdout


def test_a_check_of_arrays_needs_the_arrays_and_a_constant(tmp_path):
    code = """if True:
        import resource, sys
        from samebits.cli.commands import main
        assert main(["check", "Relu6Grad", "g.npy", "f.npy", "--result", "g.npy"]) == 1
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN):
            print("peak", resource.getrusage(who).ru_maxrss * 1024)
    """
    peaks = []
    for size in (1 << 20, 1 << 24):
        np.save(tmp_path / "g.npy", np.full(size, -1, np.float32))
        np.save(tmp_path / "f.npy", np.full(size, 7, np.float32))
        output = python("-c", code, cwd=tmp_path).stdout
        assert f"{size:,} of {size:,} float32 elements differ" in output
        peaks.append(np.array(re.findall(r"peak (\d+)", output), int))
    arrays = 3 * 4 * (1 << 24)
    assert all(peaks[1] - peaks[0] < 1.25 * arrays)


def test_a_reference_that_has_loaded_samebits_is_refused(tmp_path):
    script(
        tmp_path, f"if {IN_OUR_CHILD}:\n    import samebits; samebits.enable()", "sitecustomize.py"
    )
    env = {"PYTHONPATH": os.pathsep.join([str(tmp_path), environment()["PYTHONPATH"]])}
    assert "no reference is clean" in command("check", env=env, status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "$PYTHON -I child.py",
        "PYTHONPATH= $PYTHON child.py",
        "PYTHONPATH=.:$PYTHONPATH $PYTHON child.py",
    ],
    ids=["isolated", "without the path", "behind another sitecustomize"],
)
def test_a_child_that_we_did_not_take_over_makes_the_audit_incomplete(tmp_path, line):
    script(tmp_path, START + "slope(tf.constant(-1.0))", "child.py")
    script(tmp_path, "", "sitecustomize.py")
    text = f"import os, sys; os.environ['PYTHON'] = sys.executable; os.system({line!r})"
    report, _ = audit(tmp_path, START + text, "--fail-on", "training", status=2)
    (gap,) = report["not_examined"]
    assert "child.py) may have run TensorFlow without samebits" in gap["reason"]


def test_children_without_tensorflow_and_our_own_are_no_gap(tmp_path):
    text = "import samebits, subprocess, sys\n"
    text += "subprocess.run([sys.executable, '-I', '-c', 'import numpy, time; time.sleep(1)'])\n"
    text += "samebits.check_arrays('MulNoNan', tf.ones(2), tf.ones(2))"
    assert audit(tmp_path, START + text, "--fail-on", "any")[0]["complete"]
