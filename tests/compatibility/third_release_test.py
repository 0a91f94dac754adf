"""A program written against the third release, and what it stored. Never adapt either."""

import json

import numpy as np

import samebits
from tests.compatibility.stored import holds, without_nans
from tests.support.eager import tf
from tests.support.programs import command, project_file

STORED = project_file("tests/compatibility/third_release/audit.json").parent
OF_EVERY_REPORT = "examined unit omissions findings status outcome ok complete verdict"


def stored_audit():
    stored = json.loads((STORED / "audit.json").read_text())
    del stored["verdict"]  # It is for people, and may be worded anew.
    return stored


def test_the_stored_audit_opens_whole():
    report = samebits.load_audit(STORED / "audit.json")
    assert holds(report.as_dict(), stored_audit())
    assert isinstance(report, samebits.AuditReport)
    assert (report.status, report.exit_status("training"), report.complete) == (1, 1, True)
    assert "It came from the gradient of Sqrt" in report.text(full=True)


def test_the_same_program_gives_the_same_findings(tmp_path):
    def findings(audit):
        (node,), (hit,) = audit["nodes"], [h for op in audit["watched_ops"] for h in op["hits"]]
        places = node, node["findings"][0]["first"]["fed_by"], hit
        lines = [(one["op"], one["source"]["line"], one["code"]) for one in places]
        results = without_nans(audit)["nodes"][0]["findings"][0]["first"]["results"]
        return lines, results, audit["causes"], hit["index"], hit["inputs"], audit["outcome"]

    options = ["--other-ops", "--fail-on", "training", "--audit-json", tmp_path / "audit.json"]
    command("run", *options, STORED / "program.py", status=1)
    assert findings(json.loads((tmp_path / "audit.json").read_text())) == findings(stored_audit())


def test_the_stored_recording_replays():
    report = samebits.replay(STORED / "recording")
    assert (bool(report), report.elements, report.mismatches) == (True, 2, 0)


def test_reports_keep_their_attributes():
    with samebits.auditing(ops="all", other_ops=True) as audit:
        tf.raw_ops.Relu6Grad(gradients=[np.inf], features=[7.0])
    model = project_file("tests/compatibility/second_release/saved_model/saved_model.pb")
    for report in (audit.report, samebits.scan(model, load=False)):
        assert isinstance(report, samebits.Report)
        assert [name for name in OF_EVERY_REPORT.split() if not hasattr(report, name)] == []
        assert report.as_dict().keys() >= {"outcome", "ok", "complete", "omissions", "examined"}
    assert (audit.report.outcome, audit.report.exit_status("any")) == ("different", 1)


def test_commands_keep_their_flags():
    for name, flag in (("run", "--ported"), ("scan", "--load"), ("bench", "--modelled")):
        assert flag in command(name, "--help").stdout.split()
