"""A program written against the second release, and what it stored. Never adapt either.

The program uses only what that release's manual showed.
"""

import inspect
import json

import numpy as np
import pytest

import samebits
from tests.compatibility.stored import holds, without_nans
from tests.support import dumps
from tests.support.eager import tf
from tests.support.programs import command, project_file, script
from tests.support.versions import IS_TF1

STORED = project_file("tests/compatibility/second_release/audit.json").parent
GRADIENTS, FEATURES = np.float32([-1, np.inf, 2]), np.float32([7, -1, 3])
BY_CANN = np.float32([0, 0, 2])


def assert_has(report, attributes, keys):
    assert [name for name in attributes.split() if not hasattr(report, name)] == []
    assert json.loads(json.dumps(report.as_dict())).keys() >= set(keys.split())
    assert repr(report)
    assert report._repr_html_()


@pytest.mark.parametrize(
    ("function", "positional", "keywords"),
    [
        (samebits.auditing, "", ""),
        (samebits.check, "", "exhaustive ops"),
        (samebits.check_arrays, "op x y result", "expect dtype"),
        (samebits.check_dumps, "dumps", "expect dtype ops"),
        (samebits.compare, "program", "ops"),
        (samebits.divide_no_nan, "x y name", "semantics"),
        (samebits.enable, "semantics", "ops"),
        (samebits.relu_grad, "gradients features name", "semantics"),
        (samebits.scan, "model", "ops"),
        (samebits.direct.time_on_device, "op dtype semantics x_shape y_shape repeats", ""),
    ],
)
def test_functions_keep_their_arguments(function, positional, keywords):
    signature, names = inspect.signature(function), positional.split()
    bound = signature.bind(*names, **{name: name for name in keywords.split()})
    assert all(name == value for name, value in bound.arguments.items())


def test_the_stored_audit_opens_whole():
    report = samebits.load_audit(STORED / "audit.json")
    stored = json.loads((STORED / "audit.json").read_text())
    del stored["verdict"]  # It is for people, and may be worded anew.
    assert holds(report.as_dict(), stored)
    assert (report.complete, report.exit_status("training"), report.exit_status("any")) == (
        True,
        1,
        1,
    )
    (omission,) = report.not_examined
    assert (omission.name, omission.op, "float64" in omission.reason) == 2 * ("MulNoNan",) + (True,)
    node, finding = report.earliest()
    assert (node.name, node.shapes, finding.first.call) == ("mean", [[2, 1], [3]], 1)
    assert "mean" in report.text(full=True)
    assert_has(report, "accepted calls causes changes_training elements verdict", "")


def test_the_same_program_gives_the_same_audit(tmp_path):
    options = ["--accept", "MulNoNan*", "--fail-on", "training", "--full", "--follow-precision"]
    options += ["--audit-json", tmp_path / "audit.json"]
    command("run", *options, STORED / "program.py", env={"SAMEBITS_OPS": "all"}, status=1)
    stored = json.loads((STORED / "audit.json").read_text())
    new = json.loads((tmp_path / "audit.json").read_text())
    del stored["verdict"]  # It and the caveats are sentences, whose wording may change.
    assert len(stored.pop("caveats")) == len(new["caveats"]) == 2
    if IS_TF1:  # It was stored under TensorFlow 2. In 1.15, Sign gives 0 for a NaN as CANN does.
        stored["other_ops"].remove("Sign")
    assert holds(new, without_nans(stored))


def test_the_stored_recording_replays():
    before = samebits.launches()["DivNoNan"]
    report = samebits.replay(STORED / "recording")
    assert samebits.launches()["DivNoNan"] == before + 1
    assert (report.ok, report.complete, report.elements) == (True, True, 10)
    assert {row.op for row in report.rows} == {"Relu6Grad", "DivNoNan", "ReluGrad"}
    assert_has(report, "backend caveats departures mismatches route", "caveats ok")


def test_the_stored_model_loads_and_is_scanned():
    samebits.register_ops()
    model = tf.compat.v2.saved_model.load(str(STORED / "saved_model"))
    value = model.both(tf.constant([3.0, 0, -2, 5]), tf.constant([1.0, 1, -1, np.nan]))
    samebits.assert_same_bits(value, np.float32([1, 0, 0, 1]))

    report = samebits.scan(STORED / "saved_model", ops="all")
    assert {(node.op, node.dtype) for node in report.served} == {
        ("DivNoNan", "float32"),
        ("ReluGrad", "float32"),
    }
    names = "file kind ops nodes served not_served added_by_training not_chosen caveats other_ops"
    assert_has(report, f"{names} unknown_ops text", f"{names} unknown_ops")
    command("scan", "--full", "--ops", "all", STORED / "saved_model")


def test_arrays_and_dumps(tmp_path):
    arrays = samebits.check_arrays("Relu6Grad", GRADIENTS, FEATURES, BY_CANN, expect="cann")
    assert (bool(arrays), arrays.between_rule_sets.elements) == (True, 2)
    assert (arrays.result["tensorflow"].elements, arrays.result["cann"]) == (2, None)
    assert_has(arrays, "expect could_be_widened", "expect could_be_widened causes result")

    data = dumps.native([GRADIENTS, FEATURES], [BY_CANN], "net/n")
    (tmp_path / "Relu6Grad.net_n.1.2.3").write_bytes(data)
    (tmp_path / "Relu6Grad.cut.1.2.3").write_bytes(data[:-1])
    report = samebits.check_dumps(tmp_path, expect="cann", ops=["Relu6Grad"])
    assert (bool(report), report.complete, report.unexamined) == (False, False, 1)
    assert ["truncated" in reason for reason in report.not_examined] == [True]
    assert report.as_dict()["not_examined"] == report.not_examined
    (node,) = report.nodes
    assert (node.name, node.follows, node.mismatches["tensorflow"]) == ("net/n", ["cann"], 2)
    names = "ok verdict expect ops elements mismatches unexamined files_of_other_ops other_files"
    assert_has(report, f"{names} text", f"{names} could_be_widened caveats complete nodes")


def test_compare(tmp_path):
    text = """
        import tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        w = tf.Variable(tf.raw_ops.Relu6Grad(gradients=[float("inf")], features=[7.0]), name="w")
    """
    report = samebits.compare([script(tmp_path, text)])
    assert (bool(report), report.status, report.outcome) == (False, 1, "different")
    assert (report.repeats, report.not_examined, report.control.count) == (True, [], 0)
    assert [(run.status, run.output, run.audit.calls) for run in report.runs] == 3 * [(0, "", 1)]
    assert [(one.name, one.not_finite) for one in report.differences.changed] == [("w", [1, 0])]
    keys = "outcome verdict repeats not_examined route ops not_chosen caveats runs differences"
    assert_has(report, "verdict text", f"{keys} control causes first_difference")
    keys = "statuses variable_count variables line output_has_signs_of_zero other_nodes_ran"
    assert report.as_dict()["differences"].keys() >= set(keys.split())


def test_a_live_audit():
    with samebits.auditing() as audit:
        tf.raw_ops.Relu6Grad(gradients=GRADIENTS, features=FEATURES)
    assert audit.report.causes == {"NaN or infinity hidden": 1, "sign of zero": 1}


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("check", "--built-in --expect --full --ops"),
        ("compare", "--full --json --ops"),
        ("package", "--follow-precision --ops"),
        ("scan", "--full --json --ops"),
    ],
)
def test_commands_keep_their_flags(name, flags):
    assert set(flags.split()) <= set(command(name, "--help").stdout.split())
