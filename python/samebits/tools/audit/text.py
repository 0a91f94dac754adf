"""An audit's findings in words."""

from __future__ import annotations

from samebits import native, ops
from samebits.base import screen
from samebits.base.screen import counted
from samebits.base.terms import CREATED, HIDDEN, SUBNORMAL, XLA
from samebits.ops import neighbours
from samebits.tf import adapters, xla
from samebits.tools.audit import advice, gate, places
from samebits.tools.audit.findings import Findings
from samebits.tools.audit.parts import (
    CONSTANT,
    GRAVE,
    INPUT,
    Finding,
    Node,
    ReachedNan,
    beginning_of,
)

_NO_DIFFERENCE = "no difference"
_OMISSIONS_SHOWN = 2
_FUSED_BY_TENSORFLOW = "Mul"  # as in x * sigmoid(x)
_SCREEN_LINES = 22  # of 24, less the launcher's own two
_PASSING_LINES = 5


def coverage(audit: Findings) -> str:
    """What a verdict speaks of, such as "MulNoNan and Relu6Grad (10 of 2,101 nodes)"."""
    missed = sum(omission.name is not None for omission in audit.omissions)
    total = len(audit.nodes) + missed + len(audit.never_ran) + audit.other_nodes
    nodes = f"{len(audit.nodes):,} of {counted(total, 'node')}"
    if not audit.other_nodes:  # as when all calls were eager
        nodes = f"{counted(len(audit.nodes), 'node')}; other ops were not counted"
    return f"{screen.listed(audit.ops or ['no op'])} ({nodes})"


def caveats(audit: Findings) -> list[str]:
    """Fusion changes only signs of zero, unless a NaN arrives, and that is a finding."""
    with_a_nan = {node.op for cause in (HIDDEN, CREATED) for node, _ in audit.with_cause(cause)}
    harmless = ops.caveats(op for op in _fusable() if op not in with_a_nan)
    return [caveat for caveat in audit.caveats if caveat not in harmless]


def _fusable() -> list[str]:
    return [op.name for op in native.ops().values() if op.may_be_fused]


def proviso(audit: Findings) -> str:
    """Ends a sentence that says that nothing changes."""
    if caveats(audit):
        return ", as far as that can be predicted"
    is_open = not audit.causes and any(node.op in _fusable() for node in audit.nodes)
    return ", but perhaps for signs of zero" if is_open else ""


def command(audit: Findings, node: Node | None = None) -> str:
    """The one that keeps today's results on the 950, or that node's if the nodes' rules differ."""
    rules = [node.baseline] if node and node.op in native.gates() else audit.baselines
    found = [node.op for cause in (*GRAVE, SUBNORMAL) for node, _ in audit.with_cause(cause)]
    needed = native.in_order([*native.default_ops(), *found])
    flags = [f"--ops {','.join(needed)}"] * (needed != native.default_ops())
    return " ".join(["samebits run", *flags, *[f"--semantics {XLA}"] * (XLA in rules)])


def remarks(audit: Findings) -> list[str]:
    """On XLA, on what the cann rules cannot know, and on ops that could have been examined too."""
    off = [xla.SWITCHED_OFF] * audit.xla_was_off
    return [*off, *caveats(audit), *neighbours.not_chosen_lines(dict.fromkeys(audit.not_chosen))]


def on_tensorflow(version: str | None) -> str:
    """Follows a verdict, which holds for no other version. They define some ops differently."""
    if not version:
        return ""
    if ".".join(version.split(".")[:2]) in adapters.TENSORFLOW_FOR.values():
        return f" Judged on TensorFlow {version}."
    return f" Judged on TensorFlow {version}: gate again after porting to 1.15 or 2.6.5."


def verdicts(audit: Findings) -> tuple[str, str, str]:
    same, different, unknown = _verdicts(audit)
    ending = on_tensorflow(audit.tensorflow)
    return same + ending, different + ending, unknown + ending


def _verdicts(audit: Findings) -> tuple[str, str, str]:
    causes, pointer = audit.without_overflows().causes, "Run `samebits compare` to see if they do"
    if any(cause in causes for cause in GRAVE):
        different = f"CANN's rules can change training. {pointer}"
    elif audit.changes_training:
        hit = screen.listed(dict.fromkeys(hit.op for hit in audit.hits if not hit.is_tiny))
        return "", f"Verdict: by its source, CANN's {hit} can change training on this data.", ""
    else:
        is_tiny = SUBNORMAL in causes or audit.hits
        what = "numbers below 1e-38" if is_tiny else "the sign of zero"
        what = "steps that overflow" if _overflows(audit) else what
        different = f"CANN's rules change only {what}"
        different += proviso(audit) or ", which seldom changes training"
        different = f"what was examined differs in {what}" if audit.omissions else different
    start = f"Verdict: in {coverage(audit)},"
    return (
        f"{start} CANN's rules would give the same bits in this run{proviso(audit)}.",
        f"{start} {different}.",
        f"{start} cannot tell. Nothing differs in the part that was examined."
        if audit.calls
        else "Verdict: nothing to judge, because no call reached samebits. Check that the "
        "program runs these ops.",
    )


def _accepted(audit: Findings) -> str:
    findings, nodes = gate.accepted(audit).values()
    return f"{counted(findings, 'finding')} and {counted(nodes, 'unexamined node')}"


def limits(audit: Findings) -> list[str]:
    """The sentences that say how far the verdict reaches."""
    sentences = []
    if not gate.is_complete(audit):
        missed = gate.unaccepted(audit, audit.omissions)
        reasons = [omission.reason for omission in missed if omission.name is None]
        nodes = len(missed) - len(reasons)
        reasons += [f"{counted(nodes, 'node')} went unexamined"] if nodes else []
        sentences.append(f"The audit is INCOMPLETE: {'; '.join(reasons) or 'calls are missing'}.")
    if audit.accept:
        sentences.append(f"Accepted: {_accepted(audit)}.")
    return sentences


def how_it_began(audit: Findings, full: bool = False, groups: int = 1) -> list[str]:
    """The gravest cause, told once for each place where it began, however far it spread."""
    cause = next((cause for cause in audit.causes if cause in advice.CAUSES), None)
    if cause is None:
        return []

    def rank(pair: tuple[Node, Finding]) -> tuple[bool, bool]:
        """A bug goes before the overflows of loss scaling."""
        began = beginning_of(pair[1])
        return gate.accepts(audit, pair[0].name), bool(began and began.is_overflow)

    beginnings: dict[object, tuple[Node, Finding]] = {}
    for node, found in sorted(audit.with_cause(cause), key=rank):
        began = beginning_of(found)
        if (began and began.made_it) or not beginnings:
            beginnings.setdefault(began and began.place, (node, found))
    shown, more = screen.first(list(beginnings.values()), groups, full)
    lines = [line for pair in shown for line in places.lines_of(*pair, full, pair is shown[0])]
    node, began = shown[0][0], beginning_of(shown[0][1])
    what_happens, of_finite_inputs = advice.CAUSES[cause]
    # A ReLU's gradient only passes a NaN on, so here we have lost its trail.
    passes_it_on = cause in (HIDDEN, CREATED) and node.op in native.gates()
    fix = advice.cure(began) if began else None if passes_it_on else of_finite_inputs
    return [
        *lines,
        *more,
        f"  {what_happens.format(advice.SUBJECTS[node.baseline])}",
        *[f"  To fix the model: {fix}."] * bool(fix),
        *_how_to_keep(audit, node),
    ]


def _how_to_keep(audit: Findings, node: Node) -> list[str]:
    """A long command has a line of its own, so that it can be copied."""
    start = f"  {advice.KEEP.format('XLA' if node.baseline == XLA else 'the CPU')}"
    line = f"{start} `{command(audit, node)}`."
    return [line] if len(line) <= screen.WIDTH else [start, f"    {command(audit, node)}"]


def _overflows(audit: Findings) -> list[str]:
    calls = sum(f.calls for n in audit.nodes for f in n.findings if audit.is_harmless_overflow(f))
    start = (
        f"{counted(calls, 'call')} overflowed under both sets of rules, and no variable took that."
    )
    return [start] * bool(calls)


def _rank_of_a_nan(one: ReachedNan) -> tuple[bool, ...]:
    """A NaN that the program gives as such is often a placeholder."""
    return one.fed_by.how in (CONSTANT, INPUT), one.reached != "variable", one.fed_by.is_overflow


def _of_nans(audit: Findings, full: bool) -> list[str]:
    """Those whose beginning is not that of a finding."""
    began = (beginning_of(one) for node in audit.without_overflows().nodes for one in node.findings)
    told = {one.place for one in began if one} if gate.failing(audit, audit.fail_on) else set()
    taken = any(one.reached == "variable" and one.fed_by.place in told for one in audit.nans)
    lines: list[str] = []
    for one in sorted(audit.nans, key=_rank_of_a_nan):
        if one.fed_by.place not in told and (full or not lines):
            told.add(one.fed_by.place)
            lines += places.of_beginning(f"A NaN reached a {one.reached}. It", one.fed_by, full)
    return ["The same NaN reached a variable."] * taken + lines


def _of_our_ops(audit: Findings, full: bool, groups: int) -> list[str]:
    lines, beginning = [], how_it_began(audit, full, groups)
    for cause, elements in audit.causes.items():
        pairs = audit.with_cause(cause)
        title = f"{cause}, in {counted(len(pairs), 'node')}: {counted(elements, 'element')}"
        title += ". --full lists them." if beginning and pairs[1:] and not full else ""
        lines += [title, *beginning] if beginning else [f"{title}. {advice.IN_SHORT[cause]}"]
        lines += ["  Every node:"] if full and beginning else []
        if full or (len(audit.causes) == 1 and not beginning):
            shown = pairs if full else pairs[:1]
            lines += [line for pair in shown for line in places.lines_of(*pair, full, True)]
        beginning = []
    same = [node for node in audit.nodes if not node.findings]
    if same and (full or not audit.causes):
        lines.append(f"{_NO_DIFFERENCE}, in {counted(len(same), 'node')}")
        lines += [f"  {node.name}{places.at(node)}" for node in same if full]
    return lines


def _of_other_ops(audit: Findings, full: bool, hits_shown: int) -> list[str]:
    if audit.watched_ops is None:
        if full:
            return neighbours.lines(dict.fromkeys(audit.other_ops), None)
        others = counted(len(audit.other_ops), "other op")
        return [
            f"CANN {neighbours.CANN_READ} computes {others} here differently. "
            "To try them on your data: --other-ops."
        ] * bool(audit.other_ops)
    rows = {row.op: row for row in neighbours.NEIGHBOURS}
    lines = [f"Other ops, with CANN's side read from the source of {neighbours.CANN_READ}:"]
    shown, more = screen.first(sorted(audit.hits, key=lambda hit: hit.is_tiny), hits_shown, full)
    for hit in shown:
        inputs = ", ".join(f"{key} {places.number(value)}" for key, value in hit.inputs.items())
        start = hit.op if hit.what == hit.op else f"{hit.op}, in {hit.what}{places.at(hit) and ','}"
        lines += places.with_code(f"  {start}{places.at(hit)}", hit, full)
        lines.append(places.fitted(f"    {hit.name} at {hit.index}: {inputs}", full))
        lines += [f"    CANN {rows[hit.op].how}"] if hit.op in rows else []
    clean = [one for one in audit.watched_ops if one.calls and not one.calls_hit]
    calls = counted(sum(one.calls for one in clean), "call")
    if clean:
        more.append(
            f"  {calls} of {screen.listed(one.op for one in clean)} met no known condition."
        )
    unwatched = [op for op in audit.other_ops if op in rows and not rows[op].condition]
    if unwatched:
        more.append(f"  Not watched, for lack of a condition to test: {screen.listed(unwatched)}.")
    if _FUSED_BY_TENSORFLOW in audit.other_ops:
        more.append(f"  Not watched: any {_FUSED_BY_TENSORFLOW} that TensorFlow fused or rewrote.")
    if shown or more:
        return lines + more
    return ["No other op that CANN computes differently was seen in 16 or 32 bits."]


def _of_xla(audit: Findings) -> list[str]:
    reasons = [omission.reason for omission in audit.not_examined] if audit.xla_was_off else []
    return [line for sign, line in advice.WITHOUT_XLA.items() if any(sign in r for r in reasons)]


def _of_nodes_that_never_ran(audit: Findings, full: bool) -> list[str]:
    if not audit.never_ran:
        return []
    count = counted(len(audit.never_ran), "more node")
    title = f"{count} never ran: TensorFlow simplified or did not need them"
    if not full:
        return [f"{title}."]
    return [f"{title}:", *(f"  {one.name} ({one.op})" for one in audit.never_ran)]


def _lines(
    audit: Findings, verdict: str, full: bool, detail: int, has_room: bool = True
) -> list[str]:
    nodes = [omission for omission in audit.not_examined if omission.name is not None]
    shown, more = screen.first(nodes, min(detail, _OMISSIONS_SHOWN), full)
    lines = [
        f"Audit of {counted(audit.calls, 'call')} in {counted(len(audit.nodes), 'node')}, "
        f"{counted(audit.elements, 'element')}: {audit.baseline_owners} rules against CANN's.",
        *_of_our_ops(audit if audit.fail_on == "any" else audit.without_overflows(), full, detail),
        *_overflows(audit),
        *(_of_nans(audit, full) if has_room else []),
        f"not examined, in {counted(len(nodes), 'node')}:" if nodes else "",
        *(f"  {one}" for one in shown),
        *more,
        *_of_xla(audit),
        *_of_nodes_that_never_ran(audit, full),
        *(_of_other_ops(audit, full, detail) if has_room or audit.watched_ops else []),
        *(line for line in remarks(audit) if has_room or line not in audit.caveats),
        *neighbours.hf32_lines(audit.has_float32_convolutions, audit.has_float32_matmuls, full),
        " ".join(limits(audit)),
        verdict,
    ]
    return list(filter(None, lines))


def _notes_in_short(audit: Findings) -> list[str]:
    watched = sum(one.calls for one in audit.watched_ops or ())
    notes = {
        f"{_accepted(audit)} accepted": any(gate.accepted(audit).values()),
        f"--ops all adds {', '.join(audit.not_chosen)}": audit.not_chosen,
        "more NaNs": len({one.fed_by.place for one in audit.nans}) > 1,
        "XLA was switched off": audit.xla_was_off,
        "overflows, as in loss scaling": _overflows(audit),
        "HF32 on the 950": audit.has_float32_convolutions or audit.has_float32_matmuls,
        "other ops, which --other-ops tries": audit.other_ops and audit.watched_ops is None,
        f"{counted(watched, 'call')} of other ops tried": audit.watched_ops is not None,
        "what cannot be predicted": caveats(audit),
        "nodes that never ran": audit.never_ran,
    }
    return [note for note, applies in notes.items() if applies]


def _height(lines: list[str]) -> int:
    return sum(len(screen.wrapped(line)) for line in lines)


def _of_a_pass(audit: Findings, verdict: str) -> list[str]:
    """The verdict and a NaN's beginning always stay. The rest is shortened until it fits."""
    title, notes, nans = (
        _lines(audit, verdict, False, 1)[0],
        _notes_in_short(audit),
        _of_nans(audit, False),
    )
    # The first line has the place, unless there are several.
    place = [
        line.replace("several meet:", "several meet, which --full lists.") for line in nans[:1]
    ]
    for told in (nans, place):
        for count in range(len(notes), -1 if not notes else 0, -1):
            shown = notes[:count] + ["more"] * (count < len(notes))
            noted = [f"Notes, which --full explains: {'; '.join(shown)}."] * bool(shown)
            for start in ([title], []):
                if _height([*start, *told, *noted, verdict]) <= _PASSING_LINES:
                    return [*start, *told, *noted, verdict]
    fits = _height([*place, verdict]) <= _PASSING_LINES
    return [*(place if fits else [places.fitted(line, False) for line in place]), verdict]


def one_screen(audit: Findings, verdict: str, full: bool) -> list[str]:
    """With as much detail as fits one screen, or five lines if the gate passes."""
    for detail, has_room in ((3, True), (2, True), (1, True), (1, False)):
        lines = _lines(audit, verdict, full, detail, has_room)
        if full or _height(lines) <= _SCREEN_LINES:
            break
    is_long_pass = _height(lines) > _PASSING_LINES and not gate.exit_status(audit, audit.fail_on)
    return _of_a_pass(audit, verdict) if is_long_pass and not full else lines
