"""The audit as a gate, and what it says of a run that it could not examine in full."""

import json
import os
import shlex

import pytest

import samebits
from samebits import Omission
from samebits.base.terms import HIDDEN, SIGN_OF_ZERO, SUBNORMAL
from samebits.tools.audit.parts import Finding, Node
from samebits.tools.audit.report import AuditReport
from tests.support.programs import command, project_file

os.environ["SAMEBITS_BACKEND"] = "sim"
XLA = Omission("tower/compiled", "Relu6Grad", "XLA compiled it")
CRASH = Omission(None, None, "the program ended with SIGSEGV")
DELETES_THE_FOLDER = (
    "import shutil, samebits.base.settings as s; shutil.rmtree(s.read().run_folder)"
)


def report_of(causes=(), omissions=(), accept=(), name="tower/a", failed_calls=0):
    node = Node(name, "A", "float32", 1, 9, [Finding(cause, 3, 1, None) for cause in causes])
    return AuditReport("a route", ["A"], [node], failed_calls, list(omissions), list(accept))


@pytest.mark.parametrize(
    ("report", "training", "anything"),
    [
        (report_of(), 0, 0),
        (report_of([SIGN_OF_ZERO]), 0, 1),
        (report_of([SUBNORMAL]), 0, 1),
        (report_of([HIDDEN], [XLA]), 1, 1),
        (report_of([SIGN_OF_ZERO], [XLA]), 2, 1),
        (report_of(failed_calls=1), 2, 2),
        (report_of([HIDDEN], [XLA], ["tower/a"]), 2, 2),
        (report_of([HIDDEN], [XLA], ["*/compiled"]), 1, 1),
        (report_of([HIDDEN], [XLA], ["other", "tower/*"]), 0, 0),
        (report_of([HIDDEN], [], ["A [2] [2]"], name="A [2] [2]"), 0, 0),
        (report_of([], [CRASH], ["*"]), 2, 2),
        (AuditReport("a route", ["A"], [], 0, [], ["*"]), 2, 2),
    ],
)
def test_the_gates_status(report, training, anything):
    for same in (report, AuditReport.from_dict(json.loads(json.dumps(report.as_dict())))):
        assert (same.exit_status("training"), same.exit_status("any")) == (training, anything)
        assert ("INCOMPLETE" in same.verdict) is not same.as_dict()["complete"]


def test_what_is_accepted_is_counted_and_is_still_not_called_the_same():
    report = report_of([HIDDEN, SIGN_OF_ZERO], [XLA], ["tower/*"])
    assert report.as_dict()["accepted"] == {"findings": 2, "not_examined": 1}
    assert "Accepted: 2 findings and 1 unexamined node." in report.verdict
    assert report.changes_training
    assert "same bits" not in report_of([], [XLA], ["*"]).verdict
    assert "tower/compiled (Relu6Grad): XLA compiled it" in report.text(full=True)
    assert "2 findings and 1 unexamined node accepted" in repr(report)
    assert "tower/compiled (Relu6Grad): XLA compiled it" in report._repr_html_()


def test_an_audit_of_the_first_release_cannot_vouch_for_what_it_missed():
    assert not samebits.load_audit(
        project_file("tests/compatibility/first_release/audit.json")
    ).complete


@pytest.mark.parametrize(
    ("code", "status", "reason"),
    [
        ("pass", 2, "no call reached samebits"),
        ("raise SystemExit(7)", 7, "the program ended with status 7"),
        ("import os; os.kill(os.getpid(), 9)", -9, "the program ended with SIGKILL"),
        ("import os; os.system('sleep 5 >/dev/null 2>&1 &')", 2, "left processes running (sleep)"),
        (DELETES_THE_FOLDER, 2, "deleted the run's folder"),
    ],
)
def test_the_json_says_what_was_missed(tmp_path, code, status, reason):
    options = ["--fail-on", "training", "--audit-json", "audit.json"]
    result = command("run", *options, "-c", code, cwd=tmp_path, status=status)
    audit = json.loads((tmp_path / "audit.json").read_text())
    assert audit["complete"] is False
    assert any(reason in gap["reason"] for gap in audit["not_examined"])
    assert reason in " ".join(result.stderr.replace("samebits:", "").split())


def test_a_full_disk_leaves_no_part_of_an_audit_and_fails_the_gate(tmp_path):
    code = "import os; os.system(f'prlimit --fsize=99 --pid {os.getppid()}')"
    result = command("run", "--audit-json", "audit.json", "-c", code, cwd=tmp_path)
    assert "warning: cannot write" in result.stderr
    assert "Verdict" in result.stderr
    assert os.listdir(tmp_path) == []


def test_the_json_may_go_through_a_link_or_to_standard_output(tmp_path):
    (tmp_path / "link").symlink_to("audit.json")
    for _ in range(2):
        command("run", "--audit-json", "link", "-c", "", cwd=tmp_path)
    assert (tmp_path / "link").is_symlink()
    assert samebits.load_audit(tmp_path / "audit.json").calls == 0
    assert json.loads(command("run", "--audit-json", "/dev/stdout", "-c", "").stdout)["calls"] == 0


def test_a_notebook_is_refused_with_the_command_that_runs_it():
    message = command("run", "--audit", "my book.ipynb", status=2).stderr
    advice = shlex.split(message.splitlines()[-1])
    assert advice == ["samebits", "run", "--audit", "-m", "jupyter", "execute", "my book.ipynb"]


@pytest.mark.parametrize("flag", ["-I", "-uE", "-S"])
def test_an_option_under_which_nothing_would_be_examined_is_refused(flag):
    assert "would not load samebits" in command("run", flag, "x.py", status=2).stderr


@pytest.mark.parametrize("name", ["run", "check", "bench", "compare", "scan"])
def test_a_wrong_flag_gets_the_commands_own_usage(name):
    assert command(name, "--nonsense", status=2).stderr.startswith(f"usage: samebits {name}")


def test_a_mistyped_level_is_no_pass():
    with pytest.raises(ValueError, match="'training' or 'any'"):
        report_of([SIGN_OF_ZERO]).exit_status("all")


def test_a_verdict_claims_no_more_than_can_be_predicted():
    report = AuditReport("a route", ["DivNoNan"], report_of().nodes, 0, caveats=["A caveat."])
    assert "the same bits in this run, as far as that can be predicted." in report.verdict
