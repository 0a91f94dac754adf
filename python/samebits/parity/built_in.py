"""`samebits check --built-in`: which rules CANN's own kernels follow."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass, field
from typing import Any, Iterable, Iterator

import numpy as np
from tqdm import tqdm

from samebits import routes, tables
from samebits.bits.formats import FORMATS, Format
from samebits.errors import SamebitsError
from samebits.ops import rules
from samebits.parity import cases, evaluate
from samebits.parity.check import start_reference
from samebits.parity.reference import Expected, OpCall
from samebits.parity.report import CheckReport, Row
from samebits.runtime import installed, native
from samebits.runtime.semantics import RULE_SETS

_DOCUMENTED = "cann"


@dataclass(repr=False)
class BuiltInReport(CheckReport):
    """Has a row for each rule set. Its totals are those against the rules that we say CANN has."""

    # Why not, by op and type. The first kind cannot be asked for through TensorFlow at all.
    out_of_reach: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    @property
    def judged_rows(self) -> list[Row]:
        return [row for row in self.rows if row.semantics == _DOCUMENTED]

    @property
    def is_complete(self) -> bool:
        return super().is_complete and not self.failed

    @property
    def follows(self) -> dict[str, list[str]]:
        """By op and type, the rule sets whose bits CANN's kernel gave."""
        found: dict[str, list[str]] = {}
        for row in self.rows:
            kind = f"{row.op} {row.dtype}"
            if kind not in self.failed and row.elements:
                found.setdefault(kind, []).extend([] if row.mismatches else [row.semantics])
        return found

    def as_dict(self) -> dict[str, Any]:
        not_examined = {**self.out_of_reach, **self.failed}
        return {**super().as_dict(), "follows": self.follows, "not_examined": not_examined}

    def _details(self) -> list[str]:
        lines = [
            f"{kind} follows: {' and '.join(sets) or 'neither rule set'}"
            for kind, sets in self.follows.items()
        ]
        for kind, why in {**self.out_of_reach, **self.failed}.items():
            lines.append(f"{kind} was not examined: {tables.printable(why)}")
        return [*super()._details(), "\n".join(lines)]

    def _verdict(self) -> str:
        if self.mismatches:
            verdict = "CANN's kernels DO NOT follow the cann rules"
        elif self.is_complete:
            verdict = "CANN's kernels follow the cann rules"
        else:
            verdict = "Could not tell for all of CANN's kernels"
        counts = f"{self.mismatches:,} mismatches in {self.elements:,} elements"
        return f"{verdict}: {counts}; {self.route}."


def standard_calls(ops: Iterable[str]) -> Iterator[tuple[OpCall, None]]:
    for op in (native.ops()[name] for name in ops):
        for form in (FORMATS[dtype] for dtype in op.dtypes):
            for case in cases.standard_cases(op, form):
                yield OpCall(op, form, RULE_SETS[0], case), None


def check(calls: Iterable[tuple[OpCall, Expected | None]]) -> BuiltInReport:
    """Takes each call with its result under the call's own rules, if that is known already.

    It needs a process in which our route has not started. Raises SamebitsError without an adapter.
    """
    route = routes.choose()
    with contextlib.closing(route.start_built_in()) as runner, start_reference() as reference:
        report = BuiltInReport(route.describe(), [])
        rows: dict[tuple[str, str], Row] = {}

        @functools.lru_cache(maxsize=None)
        def kernel_for(op: native.Op, form: Format) -> evaluate.Kernel:
            kernel = evaluate.for_any_shapes(
                runner, functools.partial(installed.stock_op, op), form
            )
            return evaluate.proven(route, op.name, form)(kernel)

        for call, recorded in tqdm(calls, unit="case", disable=None, leave=False):
            op, form, _, case = call
            kind, (x, y) = f"{op.name} {form.name}", case.operands()
            if not installed.stock_op_takes(op, form.name):
                report.out_of_reach[kind] = "TensorFlow's own op has no such type here."
            if kind in report.out_of_reach or kind in report.failed:
                continue
            if not op.broadcasts:  # TensorFlow's own op takes only equal shapes.
                y = np.broadcast_to(rules.broadcastable(op, y), x.shape).copy()
            try:
                theirs = kernel_for(op, form)(x, y)
            except SamebitsError as error:
                report.failed[kind] = str(error)
                continue
            for semantics in RULE_SETS:
                expected = recorded if semantics == call.semantics else None
                judged = call._replace(semantics=semantics)
                if expected is None:
                    reference.request(judged)
                    expected = reference.result()
                row = rows.setdefault((kind, semantics), Row(op.name, form.name, semantics))
                allowed = judged.allowing_for_cann(theirs, expected.bits)
                row.add(case.name, expected, call.difference(allowed, expected.bits))
    report.rows = list(rows.values())
    return report
