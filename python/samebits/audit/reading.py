"""What an audit found: read from a run's table or from its JSON."""

from __future__ import annotations

import json
import os
from pathlib import Path

from samebits import ops
from samebits.audit import table
from samebits.audit.report import FORMAT, VERSION, AuditReport, Example, Finding, Node, Omission
from samebits.bits.causes import CAUSES
from samebits.bits.formats import FORMATS
from samebits.errors import SamebitsError
from samebits.runtime import native
from samebits.runtime.semantics import RULE_SETS


def _node(row: table.Row) -> Node:
    op, form = list(native.ops().values())[row.op], FORMATS[native.DTYPES[row.dtype]]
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


def _omission(row: table.Row) -> Omission:
    escape = row.escape.decode()
    why = "XLA compiled it" if escape == "XLA" else f"samebits has no kernel of its type, {escape}"
    return Omission(row.name.decode(errors="replace"), list(native.ops())[row.op], why)


def from_table(
    shared: table.Table,
    route: str,
    taken: list[str],
    rules: set[str],
    gaps: list[Omission],
    accept: list[str],
) -> AuditReport:
    """`taken` are the ops taken over, `rules` those that ran, and `gaps` is what else the run is
    known to have missed."""
    counted = table.Table.from_buffer_copy(shared)  # A process that is still running may write.
    rows = [row for row in counted.rows if row.calls]
    nodes = sorted((_node(row) for row in rows if not row.escape), key=Node.rank)
    omissions = gaps + sorted((_omission(row) for row in rows if row.escape), key=str)
    if counted.failed_calls:
        omissions.insert(0, Omission(None, None, f"{counted.failed_calls:,} of the calls failed"))
    if not nodes:
        omissions.insert(0, Omission(None, None, "no call reached samebits"))
    seen = [watched.name.decode() for watched in counted.watched_types if watched.sightings]
    ran = [semantics for semantics in RULE_SETS if semantics in rules]
    examined = native.in_order([*taken, *(node.op for node in nodes)])
    return AuditReport(
        route,
        examined,
        nodes,
        counted.failed_calls,
        omissions,
        accept,
        other_ops=[op for op in seen if op not in native.ops()],
        rules=ran,
        not_chosen=native.in_order(set(seen) - set(taken)),
        caveats=ops.caveats(examined),
    )


def load(path: str | os.PathLike[str]) -> AuditReport:
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if stored["version"] > VERSION:
            raise SamebitsError(f"{path} is an audit from a newer samebits. Upgrade to read it.")
        return AuditReport.from_dict(stored)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise SamebitsError(
            f"Cannot read {path} as a file from `samebits run --audit-json`: {error}"
        ) from error
