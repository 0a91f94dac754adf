"""The audit of a run, as a function of its folder. It needs no TensorFlow."""

from __future__ import annotations

import functools
import json
from typing import TYPE_CHECKING, Any, Callable, Dict, List, NamedTuple, Sequence, Tuple

from samebits import native, ops
from samebits.base.messages import Gap
from samebits.base.report import Omission
from samebits.base.terms import CANN, CAUSES, DTYPES, RULE_SETS
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.native.table import Row, Table
from samebits.ops import neighbours
from samebits.tools.audit.listening import (
    CONVOLUTION,
    EXAMPLE_KINDS,
    EXAMPLE_STEP,
    FIRST_SEEN,
    FROM_XLA,
    IS_FINITE,
    MATMUL,
    Located,
    Reached,
)
from samebits.tools.audit.parts import Hit, Node, ReachedNan, WatchedOp, built
from samebits.tools.audit.report import AuditReport

if TYPE_CHECKING:
    from samebits.base.bits import Format

_LOST = "something filled or deleted the run's folder, so later work was missed"
_NEVER_RAN = "TensorFlow simplified it, or did not need it"
_Events = Callable[[Any], List[Any]]  # of a kind
_Lines = Dict[Tuple[int, int], Located]  # by key, and what was new


class ConditionMet(NamedTuple):
    """For the first time in that node of another op."""

    key: int
    op: str
    dtype: int
    position: list[int]
    inputs: list[int]  # as bits
    is_tiny: bool
    node: str


class Expected(NamedTuple):
    """A node of the ops taken over, in a graph that ran."""

    op: int
    node: str


def audit_of(folder: RunFolder, accept: Sequence[str] = ()) -> AuditReport:
    # The table is copied, because a process that is still running may write to it.
    counted = Table.from_buffer_copy(folder.table)
    gaps = [] if folder.log.of(Ended) or not folder.log.is_whole else ["the run did not end"]
    report = _report(folder, counted, folder.log.of, gaps, accept)
    report.not_examined[:0] = [] if report.nodes else [Omission.because("no call reached samebits")]
    return report


class Parts:
    """Reads a run in parts as it goes on, so that each call is in exactly one."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._before = folder, Table()
        self._follower = functools.lru_cache(maxsize=None)(folder.log.follower)

    def next(self, accept: Sequence[str]) -> AuditReport:
        self._folder.table.part += 1
        now = Table.from_buffer_copy(self._folder.table)
        counted = Table.from_buffer_copy(now)
        counted.failed_calls -= self._before.failed_calls
        counted.other_nodes -= self._before.other_nodes
        counted.non_finite_updates -= self._before.non_finite_updates
        for row, before in zip(counted.rows, self._before.rows):
            if before.calls:
                _subtract(row, before)
        self._before = now
        return _report(self._folder, counted, lambda kind: self._follower(kind)(), [], accept)


def _subtract(row: Row, before: Row) -> None:
    row.calls, row.elements = row.calls - before.calls, row.elements - before.elements
    if row.calls or bytes(row.causes) != bytes(before.causes):
        for found, earlier in zip(row.causes, before.causes):
            found.elements -= earlier.elements
            found.calls -= earlier.calls
            found.overflowed_calls -= earlier.overflowed_calls
            found.example_call = max(found.example_call - before.calls, 0)
        row.calls = row.calls or 1  # Another thread was in the middle of a call at the last part.


def _report(
    folder: RunFolder, counted: Table, events: _Events, gaps: list[str], accept: Sequence[str]
) -> AuditReport:
    lines = {(one.key, one.what): one for one in reversed(events(Located))}
    rows = [row for row in counted.rows if row.calls]
    nodes = sorted((_node(row, lines) for row in rows if not row.escape), key=Node.rank)

    failed = [f"{counted.failed_calls:,} of the calls failed"] if counted.failed_calls else []
    gaps = [
        *failed,
        *(one.failure for one in events(Ended)),
        *(g.reason for g in events(Gap)),
        *gaps,
    ]
    gaps += [] if folder.log.is_whole else [_LOST]
    omissions = [Omission.because(gap) for gap in dict.fromkeys(gaps) if gap]
    omissions += sorted((_omission(row) for row in rows if row.escape), key=str)

    started = next(iter(folder.log.of(Started)), Started([], "", "an unknown route"))
    taken = native.in_order([*started.ops, *folder.counts.taken_over(started.ops)])
    examined = native.in_order([*taken, *(node.op for node in nodes)])
    seen = [watched.name.decode() for watched in counted.watched_types if watched.sightings]
    version = counted.tensorflow_version.decode()
    met = events(ConditionMet)
    return AuditReport(
        started.route,
        examined,
        nodes,
        counted.failed_calls,
        omissions,
        list(accept),
        other_ops=[one.op for one in neighbours.among(seen, [version] if version else [])],
        other_nodes=counted.other_nodes,
        watched_ops=_watched_ops(counted, met, lines) if counted.watches_other_ops else None,
        has_float32_convolutions=CONVOLUTION in seen,
        has_float32_matmuls=MATMUL in seen,
        tensorflow=version or None,
        checks_for_overflow=IS_FINITE in seen,
        rules=folder.counts.rules_that_ran(),
        not_chosen=native.in_order(set(seen) - set(taken)),
        caveats=ops.caveats(native.in_order(node.op for node in nodes)),
        never_ran=_absent(events(Expected), rows),
        xla_was_off=FROM_XLA in seen,
        nans=[built(ReachedNan, {"reached": what, "fed_by": one}) for one, what in events(Reached)],
        has_non_finite_updates=bool(counted.non_finite_updates),
    )


def _absent(expected: list[Expected], rows: list[Row]) -> list[Omission]:
    """The nodes that have no row. Inlining puts a prefix before a name, and a node that is named
    after its op has its shapes after it."""
    names = (row.name.decode(errors="replace").partition(" ")[0].split("/") for row in rows)
    present = {"/".join(parts[start:]) for parts in names for start in range(len(parts))}
    absent = dict.fromkeys(one for one in expected if one.node not in present)
    return [Omission(node, list(native.ops())[op], _NEVER_RAN) for op, node in absent]


def _format(dtype: int) -> Format:
    # NumPy comes only now, because a test suite may still want to configure its threads.
    from samebits.base.bits import FORMATS

    return FORMATS[DTYPES[dtype]]


def _node(row: Row, lines: _Lines) -> Node:
    op, form = list(native.ops().values())[row.op], _format(row.dtype)
    findings, baseline = [], RULE_SETS[row.baseline]
    for index, found in enumerate(row.causes):
        if found.elements:
            kind = (found.example_rank - 1) % EXAMPLE_KINDS + 1
            located = lines.get((row.key, index + EXAMPLE_STEP * kind))
            example = {
                "call": found.example_call,
                "order": found.example_order,
                "index": found.example_index.decode(),
                "inputs": dict(zip(op.inputs, map(form.show, found.example_inputs))),
                "results": dict(zip((baseline, CANN), map(form.show, found.example_results))),
                "fed_by": located and located.fed_by,
            }
            # A process that was killed may not have finished the example.
            first = example if found.example_call else None
            counts = {"elements": found.elements, "calls": found.calls}
            counts["overflowed_calls"] = found.overflowed_calls
            findings.append({"cause": CAUSES[index], **counts, "first": first})
    names = {"name": row.name.decode(errors="replace"), "op": op.name, "dtype": form.name}
    names["baseline"] = baseline
    shapes = json.loads(row.shapes) if row.shapes.endswith(b"]]") else None
    counts = {"calls": row.calls, "elements": row.elements}
    place = _place(row.key, lines)
    return built(Node, {**names, **counts, "findings": findings, "shapes": shapes, **place})


def _place(key: int, lines: _Lines) -> dict[str, Any]:
    """Eager calls from several lines may share a node. Then its gravest finding's line counts."""
    kinds = range(EXAMPLE_KINDS, 0, -1)
    examples = (cause + EXAMPLE_STEP * kind for cause in range(len(CAUSES)) for kind in kinds)
    known = (lines.get((key, what)) for what in (*examples, FIRST_SEEN))
    return next((located.place for located in known if located), {})


def _watched_ops(counted: Table, met: list[ConditionMet], lines: _Lines) -> list[WatchedOp]:
    counts, found = {one.name.decode(): one for one in counted.watched_types}, []
    for row in neighbours.NEIGHBOURS:
        of_op = counts[row.op]
        if row.condition and of_op.calls:
            gravest_last = sorted(
                (one for one in met if one.op == row.op), key=lambda one: not one.is_tiny
            )
            hits = list({one.node: _hit(one, row.inputs, lines) for one in gravest_last}.values())
            # The event that named the node was lost, but the hit must still fail the gate.
            hits = hits or ([Hit("(unknown node)", row.op)] if of_op.calls_hit else [])
            totals = of_op.calls, of_op.calls_hit, of_op.elements_hit
            found.append(WatchedOp(row.op, row.condition, *totals, hits))
    return found


def _hit(met: ConditionMet, names: Sequence[str], lines: _Lines) -> Hit:
    inputs = dict(zip(names, map(_format(met.dtype).show, met.inputs)))
    example = {"index": str(met.position), "inputs": inputs, "is_tiny": met.is_tiny}
    return built(Hit, {"name": met.node, "op": met.op, **example, **_place(met.key, lines)})


def _omission(row: Row) -> Omission:
    name, reason = (text.decode(errors="replace") for text in (row.name, row.escape))
    return Omission(name, dict(enumerate(native.ops())).get(row.op), reason)
