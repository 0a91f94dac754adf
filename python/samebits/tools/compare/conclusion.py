"""Decides which runs are needed, and what they prove.

A difference between the first two runs counts once a control has shown that the program does not
make it by itself. And once the audit has seen more than signs of zero differ, "the same" needs
proof: both runs did the same work, and all that they left behind agrees.
"""

from __future__ import annotations

from typing import Callable

from samebits import native
from samebits.base.terms import CANN, HIDDEN, OWN_RULES, OWNERS, SIGN_OF_ZERO
from samebits.tools.compare import text, variables
from samebits.tools.compare.contents import ARRAY, NAMES
from samebits.tools.compare.outcome import NO_FILES, OUTPUT, Outcome
from samebits.tools.compare.verdict import CompareReport, Differences, OutputDifference

# A program that ends in one of two ways by chance gets through these in 1 of 250 comparisons.
_FURTHER_RUNS = 6


def conclude(
    outcome_under: Callable[[str, str], Outcome], semantics: str = OWN_RULES
) -> CompareReport:
    """Asks for each run that it needs, with the rules and the purpose. `semantics` are the first
    run's."""
    purpose = f"under {OWNERS.get(semantics, 'its own')} rules"
    first = outcome_under(semantics, purpose)
    audit = first.run.audit
    if not audit.causes:  # Every call had the same bits, so another run could go no other way.
        return CompareReport([first.run], None, None, list(map(str, audit.not_examined)))

    second = first if first.obstacles else outcome_under(CANN, "under CANN's rules")
    if second.obstacles:
        return _stopped(first, second)
    is_grave = bool({*audit.causes, *second.run.audit.causes} - {SIGN_OF_ZERO})
    found = _between(first, second)
    report = CompareReport([first.run, second.run], found, None, _gaps(first, second, is_grave))
    same_work = _work(first, is_grave) == _work(second, is_grave)
    if found.count or not same_work:
        third = outcome_under(semantics, f"{purpose} again, to see if it repeats itself")
        if third.obstacles:
            return _stopped(first, third)
        report.runs.append(third.run)
        _keep_what_the_rules_caused(report, found, [first, second, third], is_grave)
    if not same_work:
        report.not_examined.append("the two runs did not make the same calls")
    # Races make small differences in numbers, and signs of zero seldom make any.
    is_clear = is_grave and (not found.changed or any(any(v.not_finite) for v in found.changed))
    for number in range(0 if is_clear else _FURTHER_RUNS):
        if report.findings:
            model, rules = (first, semantics) if number % 2 else (second, CANN)
            again = outcome_under(rules, "once more, as chance could have made the difference")
            if again.obstacles:
                return _stopped(first, again)
            report.runs.append(again.run)
            control = _between(model, again)
            control.outputs = [one for one in control.outputs if one.name in found.parts]
            report.control = control if control.count else report.control
    return report


def _stopped(first: Outcome, last: Outcome) -> CompareReport:
    return CompareReport([first.run], None, None, last.obstacles, was_stopped=True)


def _keep_what_the_rules_caused(
    report: CompareReport, found: Differences, outcomes: list[Outcome], is_grave: bool
) -> None:
    """Leaves in `found` the outputs that surely differ by the rules, and in the report's control
    those that keep us from telling."""
    first, _, third = outcomes
    control = report.control = _between(first, third)
    control.other_nodes_ran = _work(first, is_grave) != _work(third, is_grave)
    varied = {output.name: output for output in control.outputs}
    noisy = [varied[one.name] for one in found.outputs if one.name in varied]
    steady = [one for one in found.outputs if one.name not in varied]
    found.outputs = [one for one in steady if not one.doubt]
    report.not_examined += [f"{one.name} differs, {one.doubt}" for one in steady if one.doubt]
    for name in (one.name for one in noisy):
        a, b, c = (outcome.text(name) for outcome in outcomes)
        if a and b is not None and c and text.departs_where_two_agree(b, a, c):
            report.not_examined.append(f"{name} varies, but CANN's rules may change it too")
    # Files whose names vary can be matched only by what they hold.
    steady_names = set.intersection(*(set(outcome.contents) for outcome in outcomes))
    ours, theirs, again = (
        {one.digest for name, one in outcome.contents.items() if name not in steady_names}
        for outcome in outcomes
    )
    if NAMES in varied and (ours & again) - theirs:
        report.not_examined.append("CANN's rules may change a file whose name varies")
    # Where only signs of zero differed on the way, equal variables are proof enough.
    is_excused = found.count or (found.variable_count and not is_grave)
    control.outputs = [] if is_excused else noisy
    report.set_aside = [one.name for one in noisy] if is_excused else []


def _work(outcome: Outcome, is_grave: bool) -> set[object]:
    """A program that finds its result on a server ends alike, but has computed nothing."""
    nodes = outcome.run.audit.nodes
    return {(node.name, node.calls, node.elements) if is_grave else node.name for node in nodes}


def _gaps(first: Outcome, second: Outcome, is_grave: bool) -> list[str]:
    both = (first, second)
    gaps = [str(omission) for one in both for omission in one.run.audit.not_examined]
    gaps += [why for one in both for why in one.variables.unread]
    if any(one.chose_its_rules for one in both):
        gaps.append("the program chooses its own rules, through enable() or samebits' own ops")
    hidden = [node.op for node, _ in first.run.audit.with_cause(HIDDEN)]
    gaps += [
        f"no run showed what happens if CANN's {op} hides a NaN"
        for op in hidden
        if native.ops()[op].may_be_fused
    ]
    if not (first.variables.values or first.run.output or first.text(NAMES)):
        gaps.append("the program has no variables, and prints nothing and writes no file")
    for one in both:
        gaps += [f"the program keeps state in {w}" for w in one.variables.other_state if is_grave]
        gaps += [f"the program {w}" for is_sent, w in one.unseen if is_grave or not is_sent]
    return list(dict.fromkeys(gaps))


def _between(a: Outcome, b: Outcome) -> Differences:
    """A file that only one run has shows among the names of the files."""
    found = (_difference(a, b, key) for key in a.contents if key in b.contents)
    outputs = list(filter(None, found))
    return Differences(
        [a.run.status, b.run.status],
        max(a.variables.total, b.variables.total),
        variables.differences(a.variables, b.variables),
        next((output.line for output in outputs if output.name == OUTPUT), None),
        text.differ_in_zeros(a.text(OUTPUT) or b"", b.text(OUTPUT) or b""),
        outputs=outputs,
        file_count=max(len(a.contents), len(b.contents)) - len(NO_FILES),
    )


def _difference(a: Outcome, b: Outcome, name: str) -> OutputDifference | None:
    if a.contents[name].digest == b.contents[name].digest:
        return None
    ours, theirs = a.text(name), b.text(name)
    if ours is None or theirs is None:
        are_arrays = a.contents[name].form == b.contents[name].form == ARRAY
        doubt = "" if are_arrays else "in a format where we cannot tell if only signs of zero do"
        return OutputDifference(name, doubt=doubt)
    line = text.first_difference(ours, theirs)
    if line:
        return OutputDifference(name, line, text.doubt_about(ours, theirs))
    if SIGN_OF_ZERO in (*a.run.audit.causes, *b.run.audit.causes):
        return None
    return OutputDifference(name, doubt="in the sign of what may only be rounded to zero")
