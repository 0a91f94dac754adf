"""The audit and its gate, as functions of a run's folder."""

import resource
import sys

import pytest

from samebits.base import events
from samebits.base.messages import Gap
from samebits.base.terms import CAUSES, HIDDEN, SIGN_OF_ZERO
from samebits.tools.audit import listening
from samebits.tools.audit.reading import ConditionMet, audit_of
from tests.support.folders import audited


@pytest.mark.parametrize(
    ("run", "training", "reason"),
    [
        ({}, 0, None),
        ({"causes": [SIGN_OF_ZERO]}, 0, None),
        ({"causes": [HIDDEN]}, 1, None),
        ({"calls": 0}, 2, "no call reached samebits"),
        ({"status": 7}, 2, "the program ended with status 7"),
        ({"status": None}, 2, "the run did not end"),
        ({"events": 2 * [Gap("a\tchild\nescaped")]}, 2, "a\tchild\nescaped"),
    ],
)
def test_an_audit_is_true_only_if_its_gate_passes(tmp_path, run, training, reason):
    report = audit_of(audited(tmp_path, **run))
    assert (report.exit_status("training"), bool(report)) == (training, training == 0)
    assert [gap.reason for gap in report.omissions] == [reason] * bool(reason)
    assert "tensorflow" not in sys.modules


def test_an_accepted_finding_leaves_it_true(tmp_path):
    assert audit_of(audited(tmp_path, [HIDDEN]), accept=["n"])


def test_an_event_that_cannot_be_written_is_no_pass(tmp_path):
    folder = audited(tmp_path)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(
        resource.RLIMIT_FSIZE, ((folder.path / "events").stat().st_size + 3, limits[1])
    )
    try:
        is_written = events.append(folder.path, Gap("lost"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    report = audit_of(folder)
    assert (is_written, report.calls, report.exit_status("any")) == (False, 1, 2)
    assert "filled or deleted the run's folder" in report.verdict


def test_a_node_has_the_first_line_of_its_gravest_finding(tmp_path):
    def at(line, what):
        return listening.Located(1, what, {"source": {"file": "f.py", "line": line}}, None, "n")

    hidden, sign = (CAUSES.index(one) + listening.EXAMPLE_STEP for one in (HIDDEN, SIGN_OF_ZERO))
    lines = [at(1, listening.FIRST_SEEN), at(2, sign), at(3, hidden), at(4, hidden)]
    (node,) = audit_of(audited(tmp_path, [HIDDEN, SIGN_OF_ZERO], events=lines)).nodes
    assert str(node.source) == "f.py:3"


@pytest.mark.parametrize(
    ("met", "name"),
    [([ConditionMet(2, "Sign", 0, [4], [0x7FC00000], False, "s")], "s"), ([], "(unknown node)")],
)
def test_a_hit_fails_the_gate_even_without_its_node(tmp_path, met, name):
    folder = audited(tmp_path, events=met)
    folder.table.watches_other_ops = True
    (sign,) = (one for one in folder.table.watched_types if one.name == b"Sign")
    sign.calls = sign.calls_hit = 1
    report = audit_of(folder)
    assert (report.exit_status("training"), [hit.name for hit in report.hits]) == (1, [name])


def test_a_follower_waits_for_the_rest_of_a_record(tmp_path):
    folder = audited(tmp_path)
    new_gaps = folder.log.follower(Gap)
    with open(folder.path / "events", "ab", 0) as log:
        log.write(b"\0Gap\t[]\tha")
        assert new_gaps() == []
        log.write(b"lf\0")
    assert (new_gaps(), new_gaps()) == ([Gap("half")], [])
