"""A program written against the first release, and what it stored. Never adapt either.

The program uses only what that release's manual showed.
"""

import inspect
import json
import os

import numpy as np
import pytest

import samebits
from samebits import direct
from tests.compatibility.stored import holds, without_nans
from tests.support.eager import tf
from tests.support.programs import command, project_file, script

AUDIT = project_file("tests/compatibility/first_release/audit.json")
RECORDING = os.path.dirname(
    next(project_file("tests/compatibility/first_release/recording").glob("*.npz"))
)
GRADIENTS, FEATURES = np.float32([-1, np.inf, 1e-40, 2]), np.float32([7, -1, 3, 3])
BY_CANN = np.float32([0, 0, 1e-40, 2])
CHECK_KEYS = {"ok", "backend", "elements", "mismatches", "departures", "route", "chip", "rows"}
ROW_KEYS = {"op", "dtype", "semantics", "reference", "elements", "mismatches", "departures"}


@pytest.mark.parametrize(
    ("function", "positional", "keywords"),
    [
        (samebits.assert_same_bits, "actual expected", ""),
        (samebits.check, "", "exhaustive"),
        (samebits.check_arrays, "op x y result", ""),
        (samebits.enable, "semantics", ""),
        (samebits.launches, "", ""),
        (samebits.load_audit, "path", ""),
        (samebits.multiply_no_nan, "x y name", "semantics"),
        (samebits.placement, "", ""),
        (samebits.register_ops, "", ""),
        (samebits.relu6_grad, "gradients features name", "semantics"),
        (samebits.replay, "recording", ""),
        (direct.chip, "", ""),
        (direct.time_on_device, "op dtype semantics x_shape y_shape repeats", ""),
    ],
)
def test_functions_keep_their_arguments(function, positional, keywords):
    signature, names = inspect.signature(function), positional.split()
    bound = signature.bind(*names, **{name: name for name in keywords.split()})
    assert all(name == value for name, value in bound.arguments.items())


def test_names():
    star = {}
    exec("from samebits import *", star)
    released = "SamebitsError assert_same_bits check check_arrays enable launches load_audit "
    released += "multiply_no_nan placement register_ops relu6_grad replay"
    assert all(callable(star[name]) for name in released.split())
    assert issubclass(samebits.SamebitsError, RuntimeError)
    chip = samebits.direct.Chip("Ascend950PR", 64, 1, 2, 3)
    assert (chip.soc_name, chip.vector_cores, chip.ub_bytes, chip.l2_bytes) == chip[:4]


def test_ops():
    before = samebits.launches()["Relu6Grad"]
    samebits.assert_same_bits(samebits.relu6_grad(GRADIENTS, FEATURES, semantics="cann"), BY_CANN)
    assert samebits.launches()["Relu6Grad"] == before + 1
    with pytest.raises(TypeError):
        samebits.multiply_no_nan(tf.ones(1), tf.ones(1, tf.float16))
    places = samebits.placement()
    assert places.ours["MulNoNan"] == places.builtin["MulNoNan"] == places.host["MulNoNan"] == set()


def test_reports():
    arrays = samebits.check_arrays("Relu6Grad", GRADIENTS, FEATURES, BY_CANN)
    assert (bool(arrays), arrays.follows, arrays.elements) == (False, ["cann"], 8)
    samebits.assert_same_bits(arrays.ours["cann"], arrays.expected["cann"])
    assert arrays.as_dict()["rule_sets_differ"] == {"NaN": 1, "sign of zero": 1, "subnormal": 1}
    result = {"follows": ["cann"], "mismatches": {"tensorflow": 3, "cann": 0}}
    assert holds(arrays.as_dict()["result"], result)

    replayed = samebits.replay(RECORDING)
    assert (replayed.ok, replayed.mismatches, replayed.departures) == (True, 0, 0)
    assert (replayed.route.name, replayed.route.chip, replayed.backend) == ("simulator", "", "sim")
    assert replayed.as_dict().keys() >= CHECK_KEYS
    assert replayed.as_dict()["rows"][0].keys() >= {*ROW_KEYS, "failures"}


def test_the_stored_audit_opens_whole():
    report, stored = samebits.load_audit(AUDIT), json.loads(AUDIT.read_text())
    assert len(report.causes) == 5
    del stored["verdict"]  # It is for people, and may be worded anew.
    assert holds(report.as_dict(), stored)
    assert report.nodes[0].findings[0].first.results["cann"] == "0x00000000 (0.0)"
    assert report.nodes[0].name in report._repr_html_()


AUDITED = """
import tensorflow as tf
tf.compat.v1.enable_eager_execution()
tf.raw_ops.Relu6Grad(gradients=[-1, float("inf"), 1e-40, 2], features=[7.0, -1, 3, 3])
tf.raw_ops.MulNoNan(x=[[float("inf")], [1e30]], y=[1e-40, 0])
tf.raw_ops.MulNoNan(x=tf.ones(3, tf.float16), y=tf.ones(3, tf.float16))
"""


def test_the_same_program_gives_the_same_audit(tmp_path):
    options = ["--semantics", "cann", "--audit", "--audit-json", "audit.json"]
    options += ["--record", "calls", "--record-limit", "1"]
    script(tmp_path, AUDITED)
    # An audit now examines all four ops by default. This is the changelog's step to keep two.
    env = {"SAMEBITS_SIM_ISA": "portable", "SAMEBITS_OPS": "MulNoNan,Relu6Grad"}
    command("run", *options, "-m", "program", cwd=tmp_path, env=env)
    stored = json.loads(AUDIT.read_text())
    del stored["verdict"]
    assert holds(json.loads((tmp_path / "audit.json").read_text()), without_nans(stored))
    assert len(list((tmp_path / "calls").glob("*.npz"))) == 3


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("check", "--json --exhaustive --result --dtype"),
        ("package", "--source-only"),
        ("bench", "--op --dtype --group --shapes --semantics --max-mib --json --plot"),
        ("doctor", "--help"),
    ],
)
def test_commands_keep_their_flags(name, flags):
    assert set(flags.split()) <= set(command(name, "--help").stdout.split())
