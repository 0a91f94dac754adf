"""`samebits compare` on whole programs. The rarer kinds are in programs_test.py."""

import json
import os

import numpy as np
import pytest

import samebits
from tests.support.comparing import EAGER, changed, compare
from tests.support.programs import command, script
from tests.support.screen import assert_one_screen, unwrapped

os.environ["SAMEBITS_BACKEND"] = "sim"


def test_a_hidden_nan_changes_variables_wherever_they_live(tmp_path):
    text = """
def local():
    Variable([1.0, 2.0, 3.0], name="dropped").assign_add(slope([4.0, -1.0, -2.0]))

def in_a_session(name, close, use_resource):
    with tf.Graph().as_default() as graph:
        w = tf.compat.v1.Variable(tf.random.uniform([2]), name=name, use_resource=use_resource)
        tf.compat.v1.Variable(0.0, name="never_initialized", use_resource=use_resource)
        step, session = w.assign_add(slope([1.0, -1.0])), tf.compat.v1.Session()
        graph.finalize()
        session.run(w.initializer)
        session.run(step)
    return session.close() if close else session

slope(1.0), local()
in_a_session("closed", True, False)
in_a_session("collected", False, True)
still_open = in_a_session("open", False, True)
moved = Variable(tf.where(tf.math.is_nan(slope(-1.0)), 5, 2), name="<moved>"[1:-1])
same = Variable(["a", "b"]), Variable(1j), Variable(np.random.rand(3))
print("done")
"""
    report = samebits.compare([script(tmp_path, EAGER + text)])
    assert (bool(report), report.status, report.repeats) == (False, 1, True)
    assert [run.semantics for run in report.runs] == ["tensorflow", "cann", "tensorflow"]
    assert [run.output for run in report.runs] == 3 * ["done\n"]
    found = changed(report.as_dict())
    assert {name: (v["elements"], v["not_finite"], v["largest"]) for name, v in found.items()} == {
        "dropped": (2, [2, 0], None),
        "closed": (1, [1, 0], None),
        "collected": (1, [1, 0], None),
        "open": (1, [1, 0], None),
        "moved": (1, [0, 0], 3.0),
    }
    first = report.as_dict()["first_difference"]
    assert (first["node"], first["first"]["index"]) == ("Relu6Grad [3] [3]", "[1]")
    for shown in (repr(report), report._repr_html_()):
        assert "5 of 8 variables end differently" in shown
        assert "only under TensorFlow" in shown
        assert "call 1 at [1]" in shown
    assert_one_screen(repr(report))


def test_unseeded_numbers_repeat_and_the_sign_of_a_zero_is_mentioned(tmp_path):
    text = """
    import random
    numbers = [random.random(), np.random.rand(), np.random.default_rng().random()]
    numbers += [np.random.RandomState().rand(), hash("text"), float(tf.random.normal([]))]
    layer = tf.keras.layers.Dense(3)
    layer(tf.ones([1, 2]))
    kept = Variable(numbers, dtype="float64"), Variable(masked(), name="zero")
    """
    report = compare(tmp_path, text, 0)
    assert (report["outcome"], len(report["runs"]), report["repeats"]) == ("same", 2, None)
    (zero,) = report["differences"]["variables"]
    assert (zero["name"], zero["elements"], zero["signs_of_zero"]) == ("zero", 0, 1)
    assert report["differences"]["variable_count"] == 4


def test_a_program_that_resumes_from_its_own_file_is_trained_once(tmp_path):
    np.save(tmp_path / "w.npy", np.float32(5))
    text = """
    w = Variable(np.load("w.npy"), name="w")
    np.save("w.npy", w.assign_add(1 + masked()).numpy())
    sys.stderr.write("no newline")
    """
    assert len(compare(tmp_path, text, 0)["runs"]) == 2
    assert np.load(tmp_path / "w.npy") == 6


def test_what_varies_is_named(tmp_path):
    text = "w = Variable(1.0); slope(-1.0); print('token', os.urandom(8).hex())"
    result = command("compare", script(tmp_path, EAGER + text), cwd=tmp_path, status=2)
    assert "does not repeat itself" in result.stdout.rpartition("Verdict: ")[2]
    assert "the second time: token" in result.stdout
    assert_one_screen(result.stdout)


def test_each_run_gets_an_empty_folder_and_the_first_ones_is_kept(tmp_path):
    code = (
        EAGER
        + """
run = sys.argv[1].partition("=")[2]
assert not os.listdir(f"{run}")
np.save(f"{run}/g", slope(-1.0))
"""
    )
    result = command("compare", "--json", "-c", code, "--dir={run}", cwd=tmp_path, status=1)
    (folder,) = tmp_path.iterdir()
    assert json.loads(result.stdout)["folder"] == str(folder)
    assert np.isnan(np.load(folder / "g.npy"))


def test_a_printed_result_counts_though_the_variables_agree(tmp_path):
    program = script(
        tmp_path, EAGER + "w = Variable(1.0); print('saliency', slope([-1.0]).numpy())"
    )
    report = command("compare", program, cwd=tmp_path, status=1).stdout
    assert "under TensorFlow's rules: saliency [nan]" in report
    assert "DivNoNan and ReluGrad (1 " in unwrapped(report)


def test_one_run_is_enough_where_no_call_differs(tmp_path):
    report = compare(tmp_path, "slope(1.0); open('runs', 'a').write('.')", 0)
    assert (tmp_path / "runs").read_text() == "."
    assert report["differences"] is None


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], "Nothing to run"),
        (["book.ipynb"], "samebits compare -m jupyter execute book.ipynb"),
        (["-I", "x.py"], "would not load samebits"),
        (["missing.py"], "can't open file"),
        (["-c", "print(1)"], "no call reached samebits"),
    ],
)
def test_what_runs_nothing_of_ours_is_never_the_same(words, expected):
    result = command("compare", *words, status=2)
    assert expected in " ".join((result.stdout + result.stderr).split())


def test_the_help_warns_of_several_runs():
    assert "more than once" in " ".join(command("compare", "--help").stdout.split())
