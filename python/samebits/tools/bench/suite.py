"""The cases that speed is judged on: our suite, or those of a user's audit or recording."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from samebits import native, ops
from samebits.base.bits import FORMATS, element_count
from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming
from samebits.base.screen import counted
from samebits.tools.audit import json_file
from samebits.tools.check import recordings

Shape = Sequence[int]


class BenchCase(NamedTuple):
    group: str
    op: str
    dtype: str
    x: Shape
    y: Shape
    semantics: str = "tensorflow"

    def _bytes(self, shape: Shape) -> int:
        return element_count(shape) * FORMATS[self.dtype].size

    @property
    def output_bytes(self) -> int:
        return self._bytes(native.output_shape(self.op, self.x, self.y))

    @property
    def moved_bytes(self) -> int:
        """Each input read once, and the output written."""
        return self._bytes(self.x) + self._bytes(self.y) + self.output_bytes

    @property
    def shapes(self) -> str:
        return " ".join(str(list(shape)).replace(" ", "") for shape in (self.x, self.y))

    def __str__(self) -> str:
        return f"{self.op} {self.dtype} {self.shapes}"


_BROADCASTS: dict[str, list[tuple[Shape, Shape]]] = {
    "masked losses": [
        ((256, 512), (256, 1)),
        ((32, 128, 1000), (32, 128, 1)),
        ((32, 512, 768), (32, 512, 1)),
        ((8, 128, 128, 21), (8, 128, 128, 1)),
        ((4096, 1000), (1000,)),
        ((16, 12, 128, 128), (16, 1, 1, 128)),
    ],
    "probability": [
        ((10,), (32, 10)),
        ((), (1000,)),
        ((16, 32, 784), (32, 784)),
        ((32, 784), (128, 32, 784)),
        ((1000, 1, 8), (64, 8)),
        ((4096, 1), (256,)),
    ],
    "short and odd rows": [
        ((262144, 3), (3,)),
        ((262144, 3), (262144, 1)),
        ((65536, 17), (17,)),
        ((17, 653), (653,)),
        ((17, 653), (17, 1)),
        ((2048, 653), (653,)),
        ((2048, 1001), (2048, 1)),
    ],
}
_SCALAR_PARTNERS = (1 << 12, 1 << 20, 1 << 24)
_TENSOR_BYTES = (*(1 << power for power in range(10, 29, 2)), 512 << 20)


def _cases_of(op: native.Op, dtype: str) -> Iterator[BenchCase]:
    def case(group: str, x: Shape, y: Shape) -> BenchCase:
        return BenchCase(group, op.name, dtype, x, y)

    groups = {**ops.module_of(op.name).WORKLOADS, **(_BROADCASTS if op.broadcasts else {})}
    for group, pairs in groups.items():
        yield from (case(group, x, y) for x, y in pairs)
    for size in _SCALAR_PARTNERS:
        yield case("scalars", (size,), ())
    for size in _TENSOR_BYTES:
        flat = (size // FORMATS[dtype].size,)
        yield case("sizes", flat, flat)


def cases() -> list[BenchCase]:
    return [c for op in native.ops().values() for dtype in op.dtypes for c in _cases_of(op, dtype)]


def eager_calls() -> list[BenchCase]:
    """So small that only the way from Python to the kernel is timed."""
    return [BenchCase("eager calls", op, "float32", (16,), (16,)) for op in native.ops()]


def of_shapes(x: Shape, y: Shape, only_op: str | None) -> list[BenchCase]:
    """Every op and type that takes these shapes. Raises SamebitsError if no op does."""
    found: list[BenchCase] = []
    refusal = None
    for op in native.ops().values():
        try:
            if only_op in (None, op.name):
                native.output_shape(op.name, x, y)
                found += [BenchCase("your own", op.name, dtype, x, y) for dtype in op.dtypes]
        except SamebitsError as error:
            refusal = refusal or error
    if refusal is not None and not found:
        raise refusal
    return found


def geometric_mean(values: Iterable[float]) -> float:
    logarithms = [math.log(value) for value in values]
    return math.exp(sum(logarithms) / len(logarithms))


class Workload(NamedTuple):
    calls: Counter[BenchCase]
    remarks: list[str]  # on what the counts miss


def _case(op: str, dtype: str, shapes: Any) -> BenchCase:
    x, y = (tuple(int(dim) for dim in shape) for shape in shapes)
    if op not in native.ops() or dtype not in native.ops()[op].dtypes:
        raise SamebitsError(f"This samebits has no {dtype} kernel for {op}.")
    if min(x + y, default=0) < 0:
        raise ValueError("a shape is negative")
    return BenchCase("your run", op, dtype, x, y)


def _of_an_audit(path: Path) -> Workload:
    audit = json_file.load(path)
    calls: Counter[BenchCase] = Counter()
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
    last: dict[tuple[str, str, str], tuple[int, BenchCase]] = {}
    for file in recordings.files(path):
        call = recordings.whole_call(file)
        with errors_naming(file):
            found = (int(call.call), _case(call.op, call.dtype, call.input_shapes))
            key = (call.node, call.op, call.dtype)
            last[key] = max(found, last.get(key, found))
    calls: Counter[BenchCase] = Counter()
    for number, case in last.values():
        calls[case] += number
    return Workload(calls, ["A recording is a sample: each node counts up to its last call in it."])


def workload_of(path: Path) -> Workload:
    return _of_a_recording(path) if path.is_dir() or path.suffix == ".npz" else _of_an_audit(path)


def of_group(group: str | None, max_mib: float) -> list[BenchCase]:
    """Those of the suite whose output is no larger than that. None takes every group."""
    found = [*eager_calls(), *cases()]
    groups = {case.group.lower(): case.group for case in found}
    if group is not None and group.lower() not in groups:
        raise SamebitsError(
            f"There is no group {group!r}. Choose from {', '.join(groups.values())}."
        )
    found = [case for case in found if case.output_bytes <= max_mib * 2**20]
    return [case for case in found if group is None or case.group == groups[group.lower()]]
