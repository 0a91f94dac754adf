"""Every kind of report keeps the one contract."""

import json

import pytest

import samebits
from samebits import Omission
from samebits.base.differences import Difference
from samebits.routes.route import RouteInfo
from samebits.tools.audit.parts import Finding, Node
from samebits.tools.bench.results import BenchReport
from samebits.tools.check.dumps import DumpedNode
from samebits.tools.check.suite import BuiltInReport
from samebits.tools.check.tally import Row
from samebits.tools.compare.outcome import Run
from samebits.tools.compare.verdict import Differences

ROUTE = RouteInfo("simulator", "sim")
GAP = "a part was missed"


def of_rows(report, examined, omitted, differs):
    report.rows.append(Row("MulNoNan", "float32", "cann", "NumPy", examined, int(differs)))
    report.missed = omitted * [Omission("ReluGrad", "ReluGrad", GAP)]
    return report


def check(*state):
    return of_rows(samebits.CheckReport(ROUTE, []), *state)


def built_in(*state):
    return of_rows(BuiltInReport(ROUTE, []), *state)


def arrays(examined, omitted, differs):
    result = {"tensorflow": Difference(1, {}, "It differs.") if differs else None, "cann": None}
    return of_rows(samebits.ArraysReport(ROUTE, [], {}, {}, result, None), examined, omitted, False)


def dumps(examined, omitted, differs):
    report = samebits.DumpsReport("cann", ["MulNoNan"])
    node = DumpedNode(
        "n", "MulNoNan", "float32", "NumPy", {"tensorflow": 0, "cann": 0}, 1, examined
    )
    node.message = "It differs." if differs else None
    report._nodes["n"] = node
    if omitted:
        report.add_unexamined(GAP)
    return report


def audit(examined, omitted, differs):
    node = Node("n", "A", "float32", examined, 9, differs * [Finding("value changed", 1, 1, None)])
    return samebits.AuditReport("a route", ["A"], [node], 0, omitted * [Omission.because(GAP)])


def compare(examined, omitted, differs):
    runs = [Run("tensorflow", 0, "", "", audit(examined, False, False))]
    first, control = (Differences([0, status], 0, [], None, False) for status in (differs, 0))
    return samebits.CompareReport(runs, first, control, omitted * [GAP])


@pytest.mark.parametrize("kind", [check, built_in, arrays, dumps, audit, compare])
@pytest.mark.parametrize(
    ("examined", "omitted", "differs", "outcome"),
    [
        (9, False, False, "same"),
        (9, False, True, "different"),
        (9, True, True, "different"),
        (9, True, False, "cannot tell"),
        (0, False, False, "cannot tell"),
    ],
)
def test_one_rule_gives_the_verdict(kind, examined, omitted, differs, outcome):
    report = kind(examined, omitted, differs)
    assert isinstance(report, samebits.Report)
    assert (report.examined, bool(report.findings)) == (examined, differs)
    assert [omission.reason for omission in report.omissions] == omitted * [GAP]
    assert report.status == ["same", "different", "cannot tell"].index(outcome)
    stored = json.loads(json.dumps(report.as_dict()))
    assert (stored["outcome"], stored["ok"]) == (outcome, outcome == "same")
    assert bool(report) == (outcome == "same")
    assert stored["examined"] == {report.unit: examined}
    assert (stored["verdict"] == kind(9, False, False).verdict) == (outcome == "same")
    if outcome == "cannot tell":
        assert (GAP in report.text()) == (GAP in report._repr_html_()) == omitted


def test_a_report_that_compares_no_bits_never_says_the_same():
    scan = samebits.ScanReport("f", "graph", [], 3, [], [], {}, {}, [], {}, [])
    for report in (scan, BenchReport(ROUTE, "", "", {"theirs": "theirs"}, [])):
        assert (report.outcome, report.ok, bool(report)) == ("cannot tell", False, False)
        assert report.as_dict()["omissions"]


def test_a_check_fits_one_screen_unless_it_is_asked_for_all():
    rows = [
        Row(op, f"type{n}", "cann", "NumPy", 5)
        for op in ("MulNoNan", "Relu6Grad")
        for n in range(20)
    ]
    rows[3].mismatches, rows[3].failures = 2, ["the first failure", "the second failure"]
    report = samebits.CheckReport(ROUTE, rows)
    assert len(report.text().splitlines()) <= 24
    assert ("type3 " in report.text(), "second failure" in report.text()) == (True, False)
    assert all(words in report.text(full=True) for words in ("type19", "second failure"))
