"""Decides which runs are needed, and what they prove.

A difference between the first two runs counts once a control has shown that the program does not
make it by itself. And once the audit has seen more than signs of zero differ, "the same" needs
proof: both runs did the same work, and all that they left behind agrees.
"""

from __future__ import annotations

from collections import Counter
from typing import Callable, Iterator

from samebits import native
from samebits.base.terms import CANN, HIDDEN, OWN_RULES, OWNERS, SIGN_OF_ZERO
from samebits.tools.compare import files, text, variables
from samebits.tools.compare.outcome import OUTPUT, Outcome
from samebits.tools.compare.verdict import CompareReport, Differences, OutputDifference

_NOT_FINITE = "the NaNs and infinities in "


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

    second = outcome_under(CANN, "under CANN's rules")
    is_grave = bool({*audit.causes, *second.run.audit.causes} - {SIGN_OF_ZERO})
    found = _between(first, second, is_grave)
    report = CompareReport([first.run, second.run], found, None, _gaps(first, second, is_grave))
    same_work = _work(first, is_grave) == _work(second, is_grave)
    if found.count or not same_work:
        third = outcome_under(semantics, f"{purpose} again, to see if it repeats itself")
        report.runs.append(third.run)
        report.control = _between(first, third, is_grave)
        report.control.other_nodes_ran = _work(first, is_grave) != _work(third, is_grave)
        _keep_what_the_rules_caused(report, found, report.control, is_grave)
        # The control proves nothing if only the second run started from the first one's files.
        only_second = _resumed(second, first).keys() - _resumed(third, first, second).keys()
        if only_second and found.count:
            report.control.outputs.append(OutputDifference(f"whether {min(only_second)} was there"))
    if not same_work:
        report.not_examined.append("the two runs did not make the same calls")
    return report


def _keep_what_the_rules_caused(
    report: CompareReport, found: Differences, control: Differences, is_grave: bool
) -> None:
    """Leaves in `found` the outputs that surely differ by the rules, and in `control` those that
    keep us from telling."""
    by_chance = {output.name: output for output in control.outputs}
    noisy = [by_chance[one.name] for one in found.outputs if one.name in by_chance]
    noisy = [one for one in noisy if not one.may_be_timing]
    steady = [one for one in found.outputs if one.name not in by_chance]
    # An output that is listed already need not be listed again for its NaNs.
    shown = {_NOT_FINITE + one.name for one in steady}
    found.outputs = [one for one in steady if not one.doubt and one.name not in shown]
    report.not_examined += [f"{one.name} differs, {one.doubt}" for one in steady if one.doubt]
    # Where only signs of zero differed on the way, equal variables are proof enough.
    is_excused = found.count or (found.variable_count and not is_grave)
    control.outputs = [] if is_excused else noisy
    report.set_aside = [one.name for one in noisy] if is_excused else []


def _work(outcome: Outcome, is_grave: bool) -> set[object]:
    """A program that finds its own finished checkpoint ends alike, but has trained nothing."""
    nodes = outcome.run.audit.nodes
    return {(node.name, node.calls, node.elements) if is_grave else node.name for node in nodes}


def _resumed(outcome: Outcome, *earlier: Outcome) -> dict[str, str]:
    """By steady name, the files that it read and that the rules may have changed before."""
    left_behind = outcome.read & {path for one in earlier for path in one.written_late}
    return {files.steady_name(path): path for path in sorted(left_behind)}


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
    has_files = len(first.contents) > 2
    if not (first.variables.values or first.run.output or has_files):
        gaps.append("the program has no variables, and prints nothing and writes no file")
    if is_grave:
        read = _resumed(second, first).values()
        gaps += [f"the second run read what the first left in {path}" for path in read]
        for one in both:
            gaps += [f"the program keeps state in {what}" for what in one.variables.other_state]
            gaps += [f"the program may have sent results {where}" for where in one.elsewhere]
    return list(dict.fromkeys(gaps))


def _between(a: Outcome, b: Outcome, is_grave: bool) -> Differences:
    outputs: list[OutputDifference] = []
    for key in (key for key in a.contents if key in b.contents):
        outputs += _output_differences(a.contents[key], b.contents[key], is_grave)
    unmatched = [*_only_in(a, b), *_only_in(b, a)]
    if unmatched:
        outputs.append(OutputDifference("which files it writes", example=unmatched[0]))
    printed = (text.lines_of(one.contents[OUTPUT.encode()].text or b"", 0) for one in (a, b))
    return Differences(
        [a.run.status, b.run.status],
        max(a.variables.total, b.variables.total),
        variables.differences(a.variables, b.variables),
        next((output.line for output in outputs if output.name == OUTPUT), None),
        a.run.output != b.run.output and text.differ_in_zeros(*printed),
        outputs=outputs,
        file_count=max(len(a.contents), len(b.contents)) - 2,
    )


def _only_in(outcome: Outcome, other: Outcome) -> list[str]:
    """The files that the other run lacks, but for those that the rules cannot have changed."""
    theirs = Counter(files.steady_name(content.name) for content in other.contents.values())
    found = []
    for content in sorted(outcome.contents.values(), key=lambda content: content.is_early):
        name = files.steady_name(content.name)
        theirs[name] -= 1
        if theirs[name] < 0 and not content.is_early:
            found.append(content.name)
    return found


def _output_differences(
    a: files.Content, b: files.Content, is_grave: bool
) -> Iterator[OutputDifference]:
    """Each has a name that a control gives to the same difference."""
    name = a.name
    if a.digest == b.digest or (a.is_early and b.is_early):
        return
    if a.text is not None and b.text is not None:
        ours, theirs = text.lines_of(a.text, a.early_bytes), text.lines_of(b.text, b.early_bytes)
        yield from _text_differences(name, ours, theirs, is_grave)
    elif a.is_array and b.is_array:
        if a.digest_but_for_zeros != b.digest_but_for_zeros:
            yield OutputDifference(name)
    elif is_grave or a.digest_but_for_zeros != b.digest_but_for_zeros:
        yield OutputDifference(
            name, doubt="in a format where we cannot tell if only signs of zero do"
        )


def _text_differences(
    name: str, a: list[text.Line], b: list[text.Line], is_grave: bool
) -> Iterator[OutputDifference]:
    line = text.first_difference(a, b)
    if line is not None:
        yield OutputDifference(name, line)
        # A NaN in only one run is a difference, even in an output whose lines vary from run to run.
        if text.not_finite(a) != text.not_finite(b):
            yield OutputDifference(_NOT_FINITE + name)
    elif is_grave and text.differ_in_layout(a, b):
        yield OutputDifference(name, doubt="in the order of its lines or in its spaces")
    elif is_grave:
        for line in text.precise_timings_that_differ(a, b):
            yield OutputDifference(f"line {line.number:,} of {name}", line, may_be_timing=True)
