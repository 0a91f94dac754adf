"""The table in which an audit is kept, a mirror of kernels/audit/table.h, and reading it."""

from __future__ import annotations

import ctypes
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from samebits import native, ops
from samebits.base.report import Omission
from samebits.base.settings import Settings
from samebits.base.terms import CAUSES, DTYPES, RULE_SETS
from samebits.native import counters, structs
from samebits.ops import neighbours
from samebits.tools.audit.findings import XLA_REASON, AuditReport
from samebits.tools.audit.parts import Example, Finding, Hit, Node, WatchedOp, built


def _counts(*names: str) -> list[tuple[str, type[ctypes.c_uint64]]]:
    return [(name, ctypes.c_uint64) for name in names]


_CONVOLUTION, _IS_FINITE = "float32 convolution", "IsFinite"  # as tf_ops/graph_watch.cc names them


class CauseTally(ctypes.Structure):
    _fields_ = (
        *_counts("elements", "calls", "example_call", "example_order"),
        ("example_inputs", ctypes.c_uint32 * 2),
        ("example_results", ctypes.c_uint32 * 2),
        ("example_index", ctypes.c_char * 64),
    )


class Row(ctypes.Structure):
    _fields_ = (
        *_counts("key", "calls", "elements"),
        ("op", ctypes.c_uint32),
        ("dtype", ctypes.c_uint32),
        ("causes", CauseTally * len(CAUSES)),
        ("escape", ctypes.c_char * 16),
        ("shapes", ctypes.c_char * 96),
        ("name", ctypes.c_char * 448),
    )


class WatchedType(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 32),
        *_counts("sightings", "calls", "calls_hit", "elements_hit"),
    )


class Table(ctypes.Structure):
    _fields_ = (
        *_counts("rows_used", "examples", "failed_calls"),
        *_counts("sampled_bytes", "samples_over_limit", "samples_lost"),
        *_counts("other_nodes", "first_difference_time"),
        ("tensorflow_version", ctypes.c_char * 32),
        ("watched_types", WatchedType * 64),
        ("node_keys", ctypes.c_uint32 * (1 << 17)),
        ("rows", Row * 2048),
    )


def create(path: Path | None = None) -> Table:
    """In a file, for all the processes of a run, or else for this process alone."""
    structs.require_size(Table, native.library().samebits_audit_table_bytes())
    table: Table = counters.mapped(Table, path, create=True)
    names = [*native.ops(), *(row.op for row in neighbours.NEIGHBOURS), _CONVOLUTION, _IS_FINITE]
    for watched, op in zip(table.watched_types, names):
        watched.name = op.encode()
    return table


def attach(table: Table, tensorflow: str, samples: str = "", limit_bytes: int = 0) -> None:
    """From here on, this process's calls are audited, and sampled unless `samples` is empty."""
    table.tensorflow_version = tensorflow.encode()[:31]
    native.library().samebits_audit_start(
        ctypes.byref(table), os.fsencode(samples), ctypes.c_uint64(limit_bytes)
    )


def count_other_op(table: Table, op: str, elements_hit: int) -> None:
    (watched,) = (one for one in table.watched_types if one.name == op.encode())
    counts = {"calls": 1, "calls_hit": bool(elements_hit), "elements_hit": elements_hit}
    for name, count in counts.items():
        counter = ctypes.byref(watched, getattr(WatchedType, name).offset)
        native.library().samebits_add(counter, ctypes.c_uint64(count))


def detach(table: Table) -> None:
    if native.library().samebits_audit_stop(ctypes.byref(table)):
        counters.release(table)


def read(
    shared: Table,
    route: str,
    taken: list[str],
    rules: list[str],
    gaps: list[str],
    notes: list[dict[str, Any]],
    settings: Settings,
) -> AuditReport:
    """`taken` are the ops taken over, `rules` those that ran, and `gaps` is what else the run is
    known to have missed."""
    # The table is copied, because a process that is still running may write to it.
    counted = Table.from_buffer_copy(shared)
    rows = [row for row in counted.rows if row.calls]
    nodes = sorted(
        (_with_lines(_node(row), notes) for row in rows if not row.escape), key=Node.rank
    )
    omissions = [Omission.because(gap) for gap in gaps]
    omissions += sorted((_omission(row) for row in rows if row.escape), key=str)
    if counted.failed_calls:
        omissions.insert(0, Omission.because(f"{counted.failed_calls:,} of the calls failed"))
    if not nodes:
        omissions.insert(0, Omission.because("no call reached samebits"))
    seen = [watched.name.decode() for watched in counted.watched_types if watched.sightings]
    version = counted.tensorflow_version.decode()
    examined = native.in_order([*taken, *(node.op for node in nodes)])
    return AuditReport(
        route,
        examined,
        nodes,
        counted.failed_calls,
        omissions,
        list(settings.accept),
        other_ops=[one.op for one in neighbours.among(seen, [version] if version else [])],
        other_nodes=counted.other_nodes,
        watched_ops=_watched_ops(counted, notes) if settings.other_ops else None,
        has_float32_convolutions=_CONVOLUTION in seen,
        checks_for_overflow=_IS_FINITE in seen,
        rules=rules,
        not_chosen=native.in_order(set(seen) - set(taken)),
        caveats=ops.caveats(examined),
    )


def _node(row: Row) -> Node:
    from samebits.base.bits import FORMATS  # Here, because the launcher must start without NumPy.

    op, form = list(native.ops().values())[row.op], FORMATS[DTYPES[row.dtype]]
    findings = []
    for cause, found in zip(CAUSES, row.causes):
        if found.elements:
            example = Example(
                found.example_call,
                found.example_order,
                found.example_index.decode(),
                dict(zip(op.inputs, map(form.show, found.example_inputs))),
                dict(zip(RULE_SETS, map(form.show, found.example_results))),
            )
            # A process that was killed may not have finished the example.
            findings.append(
                Finding(cause, found.elements, found.calls, example if example.call else None)
            )
    name = row.name.decode(errors="replace")
    shapes = json.loads(row.shapes) if row.shapes.endswith(b"]]") else None
    return Node(name, op.name, form.name, row.calls, row.elements, findings, shapes)


def _with_lines(node: Node, notes: list[dict[str, Any]]) -> Node:
    """Eager calls from several lines may share a node. Then its gravest finding's line counts."""
    own = {
        note["cause"]: note
        for note in notes[::-1]
        if (note.get("node"), note["op"]) == (node.name, node.op)
    }
    stored = asdict(node)
    for found in stored["findings"]:
        if found["first"] and found["cause"] in own:
            found["first"]["fed_by"] = own[found["cause"]]["fed_by"]
    note = next((own[cause] for cause in (*CAUSES, None) if cause in own), {})
    return built(Node, {**stored, **{key: note.get(key) for key in ("source", "code", "layer")}})


def _watched_ops(counted: Table, notes: list[dict[str, Any]]) -> list[WatchedOp]:
    from samebits.base.bits import FORMATS

    counts, found = {one.name.decode(): one for one in counted.watched_types}, []
    for row in (row for row in neighbours.NEIGHBOURS if row.condition and counts[row.op].calls):
        hits: dict[str, Hit] = {}
        for note in (note for note in notes if "hit" in note and note["op"] == row.op):
            inputs = {
                key: FORMATS[note["dtype"]].show(bits) for key, bits in note["inputs"].items()
            }
            hit = built(Hit, {**note, "name": note["hit"], "inputs": inputs})
            hits.setdefault(f"{hit.name} {hit.source}", hit)
        of_op = counts[row.op]
        # The message that named the node was lost, but the hit must still fail the gate.
        if of_op.calls_hit and not hits:
            hits[""] = Hit("(unknown node)", row.op)
        totals = of_op.calls, of_op.calls_hit, of_op.elements_hit
        found.append(
            WatchedOp(
                row.op, row.condition.words if row.condition else "", *totals, list(hits.values())
            )
        )
    return found


def _omission(row: Row) -> Omission:
    escape = row.escape.decode()
    why = XLA_REASON if escape == "XLA" else f"samebits has no kernel of its type, {escape}"
    return Omission(row.name.decode(errors="replace"), list(native.ops())[row.op], why)
