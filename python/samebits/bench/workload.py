"""The cases of a user's own run, from its audit or its recording."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from samebits.audit import reading
from samebits.bench.suite import Case
from samebits.bits.formats import element_count
from samebits.errors import SamebitsError
from samebits.files.opening import errors_naming
from samebits.recordings import recording
from samebits.reports import counted
from samebits.runtime import native

GROUP = "your run"


class Workload(NamedTuple):
    calls: Counter[Case]
    remarks: list[str]  # on what the counts miss


def _case(op: str, dtype: str, shapes: Any) -> Case:
    x, y = (tuple(int(dim) for dim in shape) for shape in shapes)
    if op not in native.ops() or dtype not in native.ops()[op].dtypes:
        raise SamebitsError(f"This samebits has no {dtype} kernel for {op}.")
    if min(x + y, default=0) < 0:
        raise ValueError("a shape is negative")
    return Case(GROUP, op, dtype, x, y)


def _of_an_audit(path: Path) -> Workload:
    audit = reading.load(path)
    calls: Counter[Case] = Counter()
    unshaped = varied = 0
    with errors_naming(path):
        for node in audit.nodes:
            case = node.shapes and _case(node.op, node.dtype, node.shapes)
            if not case or not case.output_bytes:
                unshaped += node.elements > 0
                continue
            calls[case] += int(node.calls)
            size = element_count(native.output_shape(case.op, case.x, case.y))
            varied += node.calls * size != node.elements
        if not calls:
            raise SamebitsError("It gives no node's shapes. Audit the program again.")
    remarks = {
        f"It leaves out {counted(unshaped, 'node')} whose shapes the audit lacks.": unshaped,
        f"The shapes of {counted(varied, 'node')} varied, and the first stands for all.": varied,
        "The audit is incomplete.": not audit.complete,
    }
    return Workload(calls, [remark for remark, holds in remarks.items() if holds])


def _of_a_recording(path: Path) -> Workload:
    last: dict[tuple[str, str, str], tuple[int, Case]] = {}
    for file in recording.files(path):
        call = recording.described(file)
        with errors_naming(file):
            found = (int(call.call), _case(call.op, call.dtype, call.input_shapes))
            key = (call.node, call.op, call.dtype)
            last[key] = max(found, last.get(key, found))
    calls: Counter[Case] = Counter()
    for number, case in last.values():
        calls[case] += number
    return Workload(calls, ["A recording is a sample: each node counts up to its last call in it."])


def read(path: Path) -> Workload:
    return _of_a_recording(path) if path.is_dir() or path.suffix == ".npz" else _of_an_audit(path)
