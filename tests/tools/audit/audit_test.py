"""`samebits run --audit --record`, against the NumPy statement of the rules."""

import collections
import dataclasses
import json
import os
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import samebits
from samebits.base.bits import FORMATS
from samebits.base.differences import differing
from samebits.base.terms import CAUSES
from samebits.ops import rules
from samebits.ops.neighbours import NEIGHBOURS
from samebits.tools.audit.parts import Finding, Node
from samebits.tools.audit.report import AuditReport
from tests.support.counts import reported
from tests.support.programs import command, project_file, script
from tests.support.screen import assert_one_screen, unwrapped

HIDDEN, CREATED, VALUE, SUBNORMAL, SIGN = CAUSES
# Even on a machine with an adapter, where an audit is refused.
os.environ["SAMEBITS_BACKEND"] = "sim"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "recording").mkdir()
    (folder / "recording/notes.txt").write_text("mine")
    options = ["--full", "--audit-json", "audit.json", "--record", "recording"]
    program = project_file("tests/tools/audit/calls.py")
    result = command("run", *options, program, "calls.pickle", cwd=folder, status=7)
    return SimpleNamespace(
        folder=folder,
        result=result,
        report=samebits.load_audit(folder / "audit.json"),
        calls=pickle.loads((folder / "calls.pickle").read_bytes()),
        recorded=[dict(np.load(path)) for path in sorted(folder.glob("recording/*.npz"))],
    )


def causes_of(op, x, y, form):
    """A name for each element, by the numbers and not by their bits."""
    bits = [rules.apply(op, x, y, form, semantics) for semantics in ("tensorflow", "cann")]
    if op == "ReluGrad":  # CANN may fuse it into a form that hides the NaN of a flat ReLU.
        with np.errstate(invalid="ignore"):
            is_flat = ~(rules.Arithmetic(form, "tensorflow").read(y) > 0).reshape(
                y.shape if y.size > 1 else ()
            )
        bits[1] = np.where(is_flat & ~np.isfinite(form.decode(bits[0])), form.bits(0), bits[1])
    causes = np.full(bits[0].shape, "", object)
    places = differing(*bits, form)
    if places.size:
        ours, theirs = (np.abs(form.decode(b)).reshape(-1)[places] for b in bits)
        with np.errstate(invalid="ignore"):
            larger = np.maximum(ours, theirs)
            tests = [
                ~np.isfinite(ours) & np.isfinite(theirs),
                np.isfinite(ours) & ~np.isfinite(theirs),
                larger == 0,
                larger <= form.decode(form.min_normal),
            ]
        causes.reshape(-1)[places] = np.select(tests, [HIDDEN, CREATED, SIGN, SUBNORMAL], VALUE)
    return causes, bits


def eager_name(op, x, y):
    return f"Samebits{op} {list(x.shape)} {list(y.shape)}"


def test_counts_and_examples_are_those_of_the_rules(run):
    nodes = {(node.name, node.dtype): node for node in run.report.nodes}
    seen = set()
    for op, dtype, x, y, _ in run.calls:
        form, node = FORMATS[dtype], nodes[eager_name(op, x, y), dtype]
        causes, results = causes_of(op, x, y, form)
        counts = collections.Counter(causes[causes != ""].tolist())
        assert (node.op, node.calls, node.elements) == (op, 1, causes.size)
        assert {found.cause: found.elements for found in node.findings} == counts
        for found in node.findings:
            first = np.flatnonzero(causes == found.cause)[0]
            index = np.unravel_index(first, causes.shape) if causes.shape else ()
            assert json.loads(found.first.index) == list(index)
            given = [np.broadcast_arrays(x, y)[i].flat[first] for i in (0, 1)]
            assert list(found.first.inputs.values()) == [form.show(bits) for bits in given]
            for shown, bits in zip(found.first.results.values(), results):
                is_nan = form.is_nan(bits.flat[first])
                assert "nan" in shown if is_nan else shown == form.show(bits.flat[first])
        seen.update(counts)
    assert seen == set(CAUSES)


def test_the_program_is_unchanged(run):
    for op, dtype, x, y, result in run.calls:
        form = FORMATS[dtype]
        assert differing(result, rules.apply(op, x, y, form, "tensorflow"), form).size == 0
    lines = run.result.stdout.splitlines()
    assert lines[4:] == ["nan", "0.5", "[0.0, 6.0]", "no other child"]


def test_only_the_real_calls_count_as_launches(run):
    calls = collections.Counter()
    for node in run.report.nodes:
        calls[node.op] += node.calls
    assert reported(run.result.stderr) == calls
    assert run.report.calls == len(run.calls) + 8


def test_a_graph_node_has_its_name_and_the_call_of_its_first_nan(run):
    (node,) = (node for node in run.report.nodes if node.calls == 6)
    assert "head/" in node.name
    assert node.name.endswith("Relu6Grad")
    assert [(f.cause, f.elements, f.first.call) for f in node.findings] == [(HIDDEN, 1, 5)]
    example = "first in call 5 at [0, 2]: gradients inf, features 0.0 -> tensorflow nan, cann 0.0"
    assert example in run.result.stderr


def test_inputs_are_seen_before_the_result_overwrites_them(run):
    (node,) = (node for node in run.report.nodes if node.name.endswith("a/../../b.c"))
    assert node.findings[0].cause == VALUE
    assert "2e+30" in node.findings[0].first.inputs["x"]


def test_the_earliest_example_of_a_cause_comes_first(run):
    section = run.result.stderr.partition(f"{HIDDEN}, in ")[2].splitlines()
    op, _, x, y, _ = next(
        call
        for call in run.calls
        if HIDDEN in causes_of(call[0], call[2], call[3], FORMATS[call[1]])[0]
    )
    assert f"node {eager_name(op, x, y)} ({op}, float32)" in next(
        line for line in section[1:] if " node " in line
    )


def test_a_forked_child_counts(run):
    (node,) = (node for node in run.report.nodes if node.name == "Relu6Grad [11] [11]")
    assert [(found.cause, found.elements) for found in node.findings] == [(SIGN, 11)]


def test_the_report_ranks_causes_and_ends_with_the_verdict(run):
    text = run.result.stderr
    places = [text.index(f"samebits: {cause}, in ") for cause in (*CAUSES, "no difference")]
    assert places == sorted(places)
    ending = text[places[-1] :]
    assert "can change training. Run `samebits compare`" in unwrapped(ending)
    assert "Verdict: in MulNoNan, Relu6Grad, DivNoNan and ReluGrad (" in ending
    assert all(node.name in text for node in run.report.nodes)


def test_by_default_the_report_fits_one_screen(run):
    report = dataclasses.replace(run.report, other_ops=[one.op for one in NEIGHBOURS])
    long_names = [dataclasses.replace(node, name=50 * node.name) for node in report.nodes]
    for nodes in (report.nodes, long_names):
        lines = repr(dataclasses.replace(report, nodes=nodes)).splitlines()
        assert_one_screen("".join(f"samebits: {line}\n" for line in ["route", "launches", *lines]))
        assert all(any(line.startswith(cause) for line in lines) for cause in CAUSES)


def test_a_recording_holds_parts_of_the_calls_and_opens_with_numpy_alone(run):
    calls = {(eager_name(op, x, y), dtype): (x, y) for op, dtype, x, y, _ in run.calls}
    found = set()
    for arrays in run.recorded:
        meta = json.loads(arrays["meta"].item())
        if (meta["node"], meta["dtype"]) not in calls:
            continue
        found.add((meta["node"], meta["dtype"]))
        form, whole = FORMATS[meta["dtype"]], calls[meta["node"], meta["dtype"]]
        causes, (expected, _) = causes_of(meta["op"], *whole, form)
        part = tuple(slice(at, at + n) for at, n in zip(meta["start"], arrays["expected"].shape))
        assert meta["shape"] == list(expected.shape)
        assert differing(arrays["expected"], expected[part], form).size == 0
        parts = np.broadcast_arrays(arrays["x"], arrays["y"])
        for recorded, given in zip(parts, np.broadcast_arrays(*whole)):
            assert np.array_equal(recorded, given[part])
        gravest = next((cause for cause in CAUSES if (causes == cause).any()), "sample")
        assert meta["reason"] == gravest
        assert gravest == "sample" or np.any(causes[part] == gravest)
        if meta["dtype"] == "float32":
            assert meta["reference"] == "TensorFlow CPU"
    assert found == {key for key, (x, _) in calls.items() if x.size}


def test_a_recording_keeps_to_its_folder_and_replays(run):
    assert {path.name for path in run.folder.iterdir()} == {
        "audit.json",
        "calls.pickle",
        "recording",
    }
    assert (run.folder / "recording/notes.txt").read_text() == "mine"
    assert len(list((run.folder / "recording").iterdir())) == len(run.recorded) + 1
    report = json.loads(command("check", "--json", run.folder / "recording").stdout)
    assert report["elements"] == sum(arrays["expected"].size for arrays in run.recorded)
    assert report["mismatches"] == 0


def report_of(*causes, name="node"):
    findings = [Finding(cause, 3, 1, None) for cause in causes]
    return AuditReport("a route", ["A", "B"], [Node(name, "A", "float32", 1, 9, findings)], 0)


@pytest.mark.parametrize(
    ("causes", "words", "changes_training"),
    [
        ((), "would give the same bits", False),
        ((SIGN,), "seldom changes training", False),
        ((SUBNORMAL, SIGN), "only numbers below 1e-38, which seldom changes training", False),
        ((VALUE,), "can change training", True),
        ((CREATED, SIGN), "can change training", True),
    ],
)
def test_verdicts(causes, words, changes_training):
    report = report_of(*causes)
    assert words in report.verdict
    assert report.as_dict()["changes_training"] is changes_training


def test_node_names_stay_text():
    report = report_of(HIDDEN, name="<script>\x1b[2J\nVerdict: fine")
    assert "<script>" not in report._repr_html_()
    assert "&lt;script&gt;" in report._repr_html_()
    assert "<script>\\x1b[2J\\nVerdict: fine" in repr(report)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"format": "other"}', '{"format": "samebits-audit", "version": 2}']
)
def test_loading_anything_else_as_an_audit_names_the_file(tmp_path, text):
    (tmp_path / "odd.json").write_text(text)
    with pytest.raises(samebits.SamebitsError, match=r"odd\.json"):
        samebits.load_audit(tmp_path / "odd.json")


def test_a_program_without_tensorflow_gets_no_clean_bill_and_no_imports(tmp_path):
    program = script(tmp_path, "import sys, threading; print('numpy' in sys.modules)")
    for _ in range(2):  # An earlier audit may be replaced.
        result = command("run", "--audit-json", tmp_path / "audit.json", program)
        assert result.stdout == "False\n"
        assert "nothing to judge" in result.stderr.rpartition("Verdict: ")[2]
        assert samebits.load_audit(tmp_path / "audit.json").calls == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--audit-json", "program.py"], "would overwrite"),
        (["--audit-json", "missing/audit.json"], "cannot write"),
        (["--audit-json", "."], "cannot write"),
        (["--record", "program.py"], "Cannot record into"),
        (["--record", ""], "empty"),
        (["--record", "r", "--record-limit", "nan"], "megabytes"),
    ],
)
def test_bad_options_are_refused_before_the_program_starts(tmp_path, options, words):
    program = script(tmp_path, "print('ran')")
    result = command("run", *options, program, cwd=tmp_path, status=2)
    assert words in result.stderr
    assert result.stdout == ""
    assert program.read_text() == "print('ran')"


@pytest.mark.parametrize("option", ["--audit", "--record=r"])
def test_the_adapter_route_refuses_and_gives_the_simulators_command(tmp_path, option):
    (tmp_path / "npu_device").mkdir()
    (tmp_path / "npu_device/__init__.py").touch()
    env = {"SAMEBITS_BACKEND": None}
    result = command("run", option, "my train.py", cwd=tmp_path, env=env, status=2)
    assert result.stderr.endswith(f"SAMEBITS_BACKEND=sim samebits run {option} 'my train.py'\n")
    assert not (tmp_path / "r").exists()


@pytest.mark.parametrize(
    ("version", "must_port"), [("1.15.5", False), ("2.6.5", False), ("2.16.2", True)]
)
def test_a_verdict_names_its_tensorflow(run, version, must_port):
    verdict = dataclasses.replace(run.report, tensorflow=version).verdict
    assert f"Judged on TensorFlow {version}" in verdict
    assert ("gate again after porting" in verdict) == must_port
