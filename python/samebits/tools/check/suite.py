"""`samebits check` and `check --built-in`: our kernels, or CANN's, on the built-in cases."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass, field
from typing import Any, Iterable, Iterator

import numpy as np
from tqdm import tqdm

from samebits import native, routes
from samebits.base.bits import FORMATS, Format
from samebits.base.errors import SamebitsError
from samebits.base.report import Omission
from samebits.base.settings import Settings
from samebits.base.terms import CANN, RULE_SETS, TENSORFLOW, XLA, beside
from samebits.ops import rules
from samebits.ops.values import Case
from samebits.tf import installed
from samebits.tools.check import cases, kernels
from samebits.tools.check.judge import Answer, Call, judge
from samebits.tools.check.reference import Reference
from samebits.tools.check.tally import CheckReport, Row

_NO_SUCH_TYPE = "TensorFlow's own op has no such type here."


def _kinds(ops: Iterable[str]) -> list[tuple[native.Op, Format]]:
    return [(native.ops()[op], FORMATS[dtype]) for op in ops for dtype in native.ops()[op].dtypes]


def check(settings: Settings, exhaustive: bool, ops: native.OpNames | None) -> CheckReport:
    """As `samebits.check`."""
    wanted = native.ops_named(native.ALL if ops is None else ops)
    with Reference(settings) as reference, contextlib.closing(kernels.OurKernels(settings)) as ours:
        report, missing = CheckReport(ours.route.describe(), []), ours.route.missing_ops()
        report.missed = [Omission(op, op, missing[op]) for op in wanted if op in missing]
        kinds = _kinds(op for op in wanted if op not in missing)
        suites = [(op, form, list(cases.standard_cases(op, form))) for op, form in kinds]
        plan = [(*suite, semantics) for suite in suites for semantics in RULE_SETS]

        def all_cases(
            op: native.Op, form: Format, standard: list[Case], semantics: str
        ) -> Iterator[Case]:
            has_own_kernel = op.is_gate or semantics != XLA
            yield from standard
            yield from cases.sweep(op, form) if exhaustive and has_own_kernel else ()

        total = sum(1 for part in plan for _ in all_cases(*part))
        # disable=None shows the bar only on a terminal.
        with tqdm(total=total, unit="case", disable=None, leave=False) as bar:
            for op, form, standard, semantics in plan:
                bar.set_description(f"{op.name} {form.name} {semantics}")
                answer = Answer(semantics, ours.kernel(op.name, form, semantics))
                for case in all_cases(op, form, standard, semantics):
                    call = Call(op, form, case)
                    report.add(call, *judge(reference, call, [answer]))
                    bar.update()
                for call, answer in _only_on_a_chip(reference, ours, op, form, semantics, standard):
                    report.add(call, *judge(reference, call, [answer]))
    return report


def _only_on_a_chip(
    reference: Reference,
    ours: kernels.OurKernels,
    op: native.Op,
    form: Format,
    semantics: str,
    standard: list[Case],
) -> Iterator[tuple[Call, Answer]]:
    if ours.runner.compiles:
        # The graph engine tiles static shapes while it compiles, and all others as it runs.
        static = [*(case for case in standard if case.also_static), *cases.image_cases(op, form)]
        results = ours.in_a_static_graph(op.name, form, semantics, [c.operands() for c in static])
        for case, result in zip(static, results):
            named = case._replace(name=f"{case.name}, in a static graph")
            yield Call(op, form, named), Answer(semantics, result)
    if ours.route.uses_npu and (form.name, semantics) == ("float32", TENSORFLOW):
        # Large inputs are read past L2, where the kernel before may have left its result.
        name, x, y, *_ = cases.row_past_l2(form)
        reference.request(op, form, semantics, x, y)
        between = reference.result().bits
        reference.request(op, form, semantics, between, y)
        expected = reference.result()
        rows = (x, y, between, expected.bits)
        x, y, between, bits = (np.tile(row, (cases.ROWS_PAST_L2, 1)) for row in rows)
        known = {TENSORFLOW: expected._replace(bits=bits, departures=0)}
        call = Call(op, form, Case(name, between, y), known)
        yield call, Answer(semantics, ours.chained(op.name, form, x, y))


@dataclass(repr=False)
class BuiltInReport(CheckReport):
    """Has a row for each rule set. Its totals are those against the rules that we say CANN has."""

    # The ops and types that TensorFlow lacks. No program can reach them, so they are no omission.
    out_of_reach: list[str] = field(default_factory=list)

    @property
    def judged_rows(self) -> list[Row]:
        return [row for row in self.rows if row.semantics == CANN]

    @property
    def follows(self) -> dict[str, list[str]]:
        """By op and type, the rule sets whose bits CANN's kernel gave."""
        found: dict[str, list[str]] = {}
        for row in self.rows:
            kind = f"{row.op} {row.dtype}"
            if row.elements and all(kind != omission.name for omission in self.missed):
                followed = found.setdefault(kind, beside(CANN))
                if row.mismatches and row.semantics in followed:
                    followed.remove(row.semantics)
        return found

    def _own_keys(self) -> dict[str, Any]:
        keys = super()._own_keys()
        keys["not_examined"].update(dict.fromkeys(self.out_of_reach, _NO_SUCH_TYPE))
        return {**keys, "follows": self.follows}

    def _paragraphs(self, full: bool) -> list[str]:
        lines = [
            f"{kind} follows: {' and '.join(sets) or 'neither rule set'}"
            for kind, sets in self.follows.items()
        ]
        lines += [f"{kind} is out of reach: {_NO_SUCH_TYPE}" for kind in self.out_of_reach]
        return [*super()._paragraphs(full), "\n".join(lines)]

    def _verdicts(self) -> tuple[str, str, str]:
        return self._with_counts(
            "CANN's kernels follow the cann rules",
            "CANN's kernels DO NOT follow the cann rules",
            "Could not tell for all of CANN's kernels",
        )


def standard_calls(ops: native.OpNames | None) -> Iterator[Call]:
    kinds = _kinds(native.ops_named(native.ALL if ops is None else ops))
    return (Call(*kind, case) for kind in kinds for case in cases.standard_cases(*kind))


def check_built_in(
    settings: Settings, calls: Iterable[Call], missed: list[Omission]
) -> BuiltInReport:
    """It needs a process in which our route has not started, and an adapter."""
    route = routes.choose(settings)
    with contextlib.closing(route.start_built_in()) as runner, Reference(settings) as reference:
        report, given_up = BuiltInReport(route.describe(), []), set()
        report.missed = missed

        @functools.lru_cache(maxsize=None)
        def kernel_for(op: native.Op, form: Format) -> kernels.Kernel:
            kernel = kernels.for_any_shapes(runner, functools.partial(installed.stock_op, op), form)
            return kernels.proven(route, op.name, form)(kernel)

        for call in tqdm(calls, unit="case", disable=None, leave=False):
            op, form, case, recorded_results = call
            kind, (x, y) = f"{op.name} {form.name}", case.operands()
            if kind in given_up:
                continue
            if not op.broadcasts:  # TensorFlow's own op takes only equal shapes.
                y = np.broadcast_to(rules.broadcastable(op, y), x.shape).copy()
            try:
                if not installed.stock_op_takes(op, form.name):
                    raise SamebitsError(_NO_SUCH_TYPE)
                theirs = kernel_for(op, form)(x, y)
            except SamebitsError as error:
                given_up.add(kind)
                # A recording shows that the user's program does reach that type elsewhere.
                if str(error) == _NO_SUCH_TYPE and not recorded_results:
                    report.out_of_reach.append(kind)
                else:
                    report.missed.append(Omission(kind, op.name, str(error)))
                continue
            answers = [Answer(semantics, theirs, may_be_canns=True) for semantics in beside(CANN)]
            for judgement in judge(reference, call, answers):
                report.add(call, judgement)
    return report
