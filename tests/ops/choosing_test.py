"""Choosing ops: `--ops`, `enable(ops=...)`, and what reports then say."""

import json

import pytest

from samebits import SamebitsError, native
from tests.support.counts import reported
from tests.support.programs import command, python, script
from tests.support.screen import unwrapped

PRELUDE = """
import numpy as np, tensorflow as tf
tf.compat.v1.enable_eager_execution()

@tf.function
def both(x, y):
    return tf.math.divide_no_nan(x, y), tf.raw_ops.ReluGrad(gradients=x, features=y * np.nan)

def show():
    print(*(part.numpy()[0] for part in both(tf.constant([2.0]), tf.constant([1e-40]))))
"""
LAST_BIT, FUSION = "off by one in the last bit", "may fuse ReluGrad"


@pytest.mark.parametrize(
    ("names", "ops"),
    [
        ("all", ["MulNoNan", "Relu6Grad", "DivNoNan", "ReluGrad"]),
        ("relu_grad, DivNoNan,ReluGrad,", ["DivNoNan", "ReluGrad"]),
        ({"Relu6Grad"}, ["Relu6Grad"]),
    ],
)
def test_names(names, ops):
    assert native.ops_named(names) == ops


@pytest.mark.parametrize("names", ["", [], "Relu", "all,Relu", 3])
def test_bad_names_list_the_good_ones(names):
    with pytest.raises(SamebitsError, match=r"MulNoNan, Relu6Grad, DivNoNan \w+ ReluGrad.*all"):
        native.ops_named(names)


def test_a_bad_name_stops_before_the_program():
    for words, env in (["--ops", "Div"], {}), ([], {"SAMEBITS_OPS": "Div"}):
        result = command("run", *words, "-c", "print(1)", env=env, status=2)
        assert (result.stdout, "Unknown op 'Div'" in result.stderr) == ("", True)


def test_ops_that_are_not_named_stay_with_tensorflow_and_an_audit_mentions_them(tmp_path):
    text = PRELUDE + "show(); tf.raw_ops.MulNoNan(x=1.0, y=2.0)\n"
    text += "tf.math.divide_no_nan(np.ones(1), np.ones(1))\n"
    text += "import samebits; print(samebits.launches(), samebits.launches()['DivNoNan'])"
    flags = ["--semantics=cann", "--fail-on=any", "--ops=MulNoNan,Relu6Grad"]
    result = command("run", *flags, script(tmp_path, text))
    assert result.stdout == "0.0 0.0\n{'MulNoNan': 1, 'Relu6Grad': 0} 0\n"
    assert "launches: MulNoNan 1, Relu6Grad 0\n" in result.stderr
    assert "--ops all adds DivNoNan, ReluGrad" in result.stderr
    assert LAST_BIT not in result.stderr


def test_chosen_ops_are_rehearsed_audited_recorded_and_timed(tmp_path):
    program, calls = script(tmp_path, PRELUDE + "show()"), tmp_path / "calls"
    options = ["--audit-json", tmp_path / "audit.json", "--record", calls]
    result = command("run", "--ops", "all", "--semantics", "cann", *options, program)
    assert result.stdout == "inf 2.0\n"
    assert reported(result.stderr) == {"DivNoNan": 1, "ReluGrad": 1}
    assert (result.stderr.count(LAST_BIT), result.stderr.count(FUSION)) == (1, 0)  # No NaN arrived.
    audit = json.loads((tmp_path / "audit.json").read_text())
    assert {node["op"]: node["findings"][0]["cause"] for node in audit["nodes"]} == {
        "DivNoNan": "NaN or infinity created",
        "ReluGrad": "value changed",
    }
    assert (len(audit["ops"]), audit["not_chosen"], audit["complete"]) == (4, [], True)
    replayed = json.loads(command("check", "--json", calls).stdout)
    assert {row["op"] for row in replayed["rows"]} == {"DivNoNan", "ReluGrad"}


def test_one_op_alone_and_what_cannot_be_predicted_of_it(tmp_path):
    text = PRELUDE + "show(); tf.raw_ops.MulNoNan(x=1.0, y=2.0)"
    result = command("run", "--ops=DivNoNan", "--semantics=cann", script(tmp_path, text))
    assert (result.stdout, reported(result.stderr)) == ("inf 0.0\n", {"DivNoNan": 1})
    assert (LAST_BIT in result.stderr, FUSION in result.stderr) == (True, False)


def test_enable_adds_ops_and_gives_none_back(tmp_path):
    text = """
import pytest, samebits
with pytest.raises(samebits.SamebitsError, match="Unknown op"):
    samebits.enable(ops=["Div"])
samebits.enable("cann")
show()
with samebits.auditing():
    pass
with tf.compat.v1.Session(graph=tf.Graph()) as session:
    tf.math.divide_no_nan(1.0, 2.0)
    with pytest.raises(samebits.SamebitsError, match="results for DivNoNan and ReluGrad"):
        samebits.enable("cann", ops="all")
samebits.enable("cann")
show()
with pytest.warns(RuntimeWarning, match="MulNoNan and Relu6Grad stay on our kernels"):
    samebits.enable("cann", ops=["ReluGrad"])
with samebits.auditing() as audit:
    show()
    tf.raw_ops.ReluGrad(gradients=[1], features=[1])
print(samebits.launches())
print(*audit.report.ops)
print(audit.report.not_examined[0].reason)
"""
    assert python(script(tmp_path, PRELUDE + text)).stdout.splitlines() == [
        *("0.0 0.0", "0.0 0.0", "0.0 2.0"),
        "{'MulNoNan': 0, 'Relu6Grad': 0, 'DivNoNan': 2, 'ReluGrad': 2}",
        "MulNoNan Relu6Grad DivNoNan ReluGrad",
        "samebits has no kernel of its type, int32",
    ]


def test_a_program_that_chooses_for_itself_is_reported_as_it_ran(tmp_path):
    text = "import samebits\nsamebits.enable(ops='all')\n" + PRELUDE + "show()"
    report = unwrapped(command("run", "--audit", script(tmp_path, text)).stderr)
    assert "Verdict: in MulNoNan, Relu6Grad, DivNoNan and ReluGrad (2 of " in report
    assert "With --ops all" not in report


def test_other_ops_count_in_the_gate_of_a_run(tmp_path):
    program = script(
        tmp_path, PRELUDE + "tf.raw_ops.MulNoNan(x=1.0, y=2.0)\ntf.math.xlogy(0.0, np.nan)"
    )
    report = command(
        "run", "--other-ops", "--fail-on=training", program, cwd=tmp_path, status=1
    ).stderr
    assert "Xlogy at program.py:12   tf.math.xlogy(0.0, np.nan)" in report
