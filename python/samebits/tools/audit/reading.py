"""The audit of a run, as a function of its folder. It needs no TensorFlow."""

from __future__ import annotations

import json
from typing import Any, Dict, NamedTuple, Sequence, Tuple

from samebits import native, ops
from samebits.base.bits import FORMATS
from samebits.base.messages import Gap
from samebits.base.report import Omission
from samebits.base.terms import CAUSES, DTYPES, RULE_SETS
from samebits.native.run_folder import Ended, RunFolder, Started
from samebits.native.table import Row, Table
from samebits.ops import neighbours
from samebits.tools.audit.findings import XLA_REASON
from samebits.tools.audit.listening import CONVOLUTION, FIRST_SEEN, IS_FINITE, Located
from samebits.tools.audit.parts import Hit, Node, WatchedOp, built
from samebits.tools.audit.report import AuditReport

_LOST = "something filled or deleted the run's folder, so later work was missed"
_Lines = Dict[Tuple[int, int], Located]  # by key, and what was new


class ConditionMet(NamedTuple):
    """For the first time in that node of another op."""

    key: int
    op: str
    dtype: int
    position: list[int]
    inputs: list[int]  # as bits
    node: str


def audit_of(folder: RunFolder, accept: Sequence[str] = ()) -> AuditReport:
    # The table is copied, because a process that is still running may write to it.
    counted = Table.from_buffer_copy(folder.table)
    lines = {(one.key, one.what): one for one in reversed(folder.log.of(Located))}
    rows = [row for row in counted.rows if row.calls]
    nodes = sorted((_node(row, lines) for row in rows if not row.escape), key=Node.rank)

    gaps = [] if nodes else ["no call reached samebits"]
    gaps += [f"{counted.failed_calls:,} of the calls failed"] if counted.failed_calls else []
    omissions = [Omission.because(gap) for gap in gaps + _gaps(folder)]
    omissions += sorted((_omission(row) for row in rows if row.escape), key=str)

    started = next(iter(folder.log.of(Started)), Started([], "", "an unknown route"))
    taken = folder.counts.taken_over(started.ops)
    examined = native.in_order([*taken, *(node.op for node in nodes)])
    seen = [watched.name.decode() for watched in counted.watched_types if watched.sightings]
    version = counted.tensorflow_version.decode()
    met = folder.log.of(ConditionMet)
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
        checks_for_overflow=IS_FINITE in seen,
        rules=folder.counts.rules_that_ran(),
        not_chosen=native.in_order(set(seen) - set(taken)),
        caveats=ops.caveats(examined),
    )


def _gaps(folder: RunFolder) -> list[str]:
    endings = folder.log.of(Ended)
    gaps = [one.failure for one in endings] + [gap.reason for gap in folder.log.of(Gap)]
    if not folder.log.is_whole:
        gaps.append(_LOST)
    elif not endings:
        gaps.append("the run did not end")
    return list(filter(None, dict.fromkeys(gaps)))


def _node(row: Row, lines: _Lines) -> Node:
    op, form = list(native.ops().values())[row.op], FORMATS[DTYPES[row.dtype]]
    findings = []
    for index, found in enumerate(row.causes):
        if found.elements:
            located = lines.get((row.key, index))
            example = {
                "call": found.example_call,
                "order": found.example_order,
                "index": found.example_index.decode(),
                "inputs": dict(zip(op.inputs, map(form.show, found.example_inputs))),
                "results": dict(zip(RULE_SETS, map(form.show, found.example_results))),
                "fed_by": located and located.fed_by,
            }
            # A process that was killed may not have finished the example.
            first = example if found.example_call else None
            counts = {"elements": found.elements, "calls": found.calls}
            findings.append({"cause": CAUSES[index], **counts, "first": first})
    names = {"name": row.name.decode(errors="replace"), "op": op.name, "dtype": form.name}
    shapes = json.loads(row.shapes) if row.shapes.endswith(b"]]") else None
    counts = {"calls": row.calls, "elements": row.elements}
    place = _place(row.key, lines)
    return built(Node, {**names, **counts, "findings": findings, "shapes": shapes, **place})


def _place(key: int, lines: _Lines) -> dict[str, Any]:
    """Eager calls from several lines may share a node. Then its gravest finding's line counts."""
    known = (lines.get((key, what)) for what in (*range(len(CAUSES)), FIRST_SEEN))
    return next((located.place for located in known if located), {})


def _watched_ops(counted: Table, met: list[ConditionMet], lines: _Lines) -> list[WatchedOp]:
    counts, found = {one.name.decode(): one for one in counted.watched_types}, []
    for row in neighbours.NEIGHBOURS:
        of_op = counts[row.op]
        if row.condition and of_op.calls:
            hits = [_hit(one, row.inputs, lines) for one in met if one.op == row.op]
            # The event that named the node was lost, but the hit must still fail the gate.
            hits = hits or ([Hit("(unknown node)", row.op)] if of_op.calls_hit else [])
            totals = of_op.calls, of_op.calls_hit, of_op.elements_hit
            found.append(WatchedOp(row.op, row.condition, *totals, hits))
    return found


def _hit(met: ConditionMet, names: Sequence[str], lines: _Lines) -> Hit:
    inputs = dict(zip(names, map(FORMATS[DTYPES[met.dtype]].show, met.inputs)))
    example = {"index": str(met.position), "inputs": inputs}
    return built(Hit, {"name": met.node, "op": met.op, **example, **_place(met.key, lines)})


def _omission(row: Row) -> Omission:
    escape = row.escape.decode()
    why = XLA_REASON if escape == "XLA" else f"samebits has no kernel of its type, {escape}"
    return Omission(row.name.decode(errors="replace"), list(native.ops())[row.op], why)
