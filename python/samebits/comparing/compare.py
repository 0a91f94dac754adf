"""Decides which runs are needed, and what they show."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Sequence

from samebits import notices
from samebits.comparing import outcome
from samebits.comparing.report import CompareReport, Differences
from samebits.comparing.trial import DETERMINISM_VARIABLE, Trial, Trials
from samebits.launcher.program import refuse_what_would_run_nothing
from samebits.runtime import choices


def _between(a: Trial, b: Trial) -> Differences:
    line, has_signs = outcome.output_difference(a.outcome, b.outcome)
    return Differences(
        [a.run.status, b.run.status],
        max(sum(map(len, one.outcome.values.values())) for one in (a, b)),
        outcome.variable_differences(a.outcome, b.outcome),
        line,
        has_signs,
    )


def _did_the_same_work(a: Trial, b: Trial) -> bool:
    """A program that finds its own finished checkpoint ends alike, but has trained nothing."""
    ours, theirs = ({node.name for node in one.run.audit.nodes} for one in (a, b))
    return ours == theirs


def _gaps(*trials: Trial) -> list[str]:
    gaps = [str(omission) for one in trials for omission in one.run.audit.not_examined]
    gaps += [why for one in trials for why in one.outcome.unread]
    if any({*one.run.audit.rules} - {one.run.semantics} for one in trials):
        gaps.append("the program chooses its own rules, through enable() or samebits' own ops")
    return list(dict.fromkeys(gaps))


def _judge(trials: Trials) -> CompareReport:
    notices.say("run 1: under TensorFlow's rules")
    first = trials.run("tensorflow")
    is_our_demand = DETERMINISM_VARIABLE not in os.environ
    if first.run.status and is_our_demand and "when determinism is enabled" in first.run.errors:
        notices.say("run 1 again: the program does not work with enable_op_determinism")
        trials.variables[DETERMINISM_VARIABLE] = "0"
        first = trials.run("tensorflow")
    audit = first.run.audit
    if not audit.causes:  # Every call had the same bits, so another run could go no other way.
        return CompareReport([first.run], None, None, list(map(str, audit.not_examined)))

    notices.say("run 2: under CANN's rules")
    second = trials.run("cann")
    report = CompareReport(
        [first.run, second.run], _between(first, second), None, _gaps(first, second)
    )
    assert report.differences is not None
    if not report.differences.count and not first.outcome.values and not first.run.output:
        report.not_examined.append("the program has no variables, and prints nothing")
    if report.differences.count or not _did_the_same_work(first, second):
        notices.say("run 3: under TensorFlow's rules again, to see if the program repeats itself")
        control = trials.run("tensorflow")
        report.runs.append(control.run)
        report.control = _between(first, control)
        report.control.other_nodes_ran = not _did_the_same_work(first, control)
    return report


def compare(
    program: Sequence[str | os.PathLike[str]], ops: choices.OpNames | None
) -> CompareReport:
    """As `samebits.compare`."""
    if isinstance(program, (str, os.PathLike)):
        program = [os.fspath(program)]
    words = [str(word) for word in program]
    refuse_what_would_run_nothing(words, ["samebits", "compare"])
    with tempfile.TemporaryDirectory(prefix="samebits-compare-") as scratch:
        return _judge(Trials(words, choices.ops(ops), Path(scratch).absolute()))
