"""`samebits check`: every op, type and rule set against its reference."""

from __future__ import annotations

import contextlib
import itertools
from typing import Sequence

import numpy as np
from tqdm import tqdm

from samebits import routes
from samebits.bits.cases import Case
from samebits.bits.formats import FORMATS, Format
from samebits.parity import cases, evaluate
from samebits.parity.reference import OpCall, Reference
from samebits.parity.report import CheckReport, Row
from samebits.runtime import choices, installed, native
from samebits.runtime.semantics import RULE_SETS


def start_reference() -> Reference:
    """First refuses a bad setting or a missing TensorFlow, which the child would only garble."""
    routes.choose()
    installed.require_tensorflow()
    return Reference()


def _check_call(reference: Reference, kernel: evaluate.Kernel, call: OpCall, row: Row) -> None:
    reference.request(call)
    ours = kernel(*call.case.operands())
    expected = reference.result()
    row.add(call.case.name, expected, call.difference(ours, expected.bits))


def _check_static_shapes(
    reference: Reference, ours: evaluate.OurKernels, calls: Sequence[OpCall], row: Row
) -> None:
    """The graph engine tiles these while it compiles, and all others as it runs."""
    pairs = [call.case.operands() for call in calls]
    results = iter(ours.in_a_static_graph(row.op, calls[0].form, row.semantics, pairs))
    for call in calls:
        case = call.case._replace(name=f"{call.case.name}, in a static graph")
        _check_call(reference, lambda *operands: next(results), call._replace(case=case), row)


def _check_past_l2(
    reference: Reference, ours: evaluate.OurKernels, op: native.Op, form: Format, row: Row
) -> None:
    """Large inputs are read past L2, where the kernel before may have left its result. Only a
    chip can show whether that is seen."""
    first = OpCall(op, form, row.semantics, cases.row_past_l2(form))
    name, x, y = first.case[:3]
    reference.request(first)
    second = first._replace(case=Case(name, reference.result().bits, y))
    reference.request(second)
    expected = reference.result()
    x, y, bits = (np.tile(bits, (cases.ROWS_PAST_L2, 1)) for bits in (x, y, expected.bits))
    difference = second.difference(ours.chained(op.name, form, x, y), bits)
    row.add(name, expected._replace(bits=bits), difference)


def check(*, exhaustive: bool = False, ops: choices.OpNames | None = None) -> CheckReport:
    """As `samebits.check`."""
    wanted = [native.ops()[op] for op in choices.ops(choices.ALL if ops is None else ops)]
    with start_reference() as reference, contextlib.closing(evaluate.OurKernels()) as ours:
        report = CheckReport(ours.route.describe(), [])
        missing = ours.route.missing_ops()
        report.missing_ops = {op.name: missing[op.name] for op in wanted if op.name in missing}
        wanted = [op for op in wanted if op.name not in missing]
        kinds = [(op, FORMATS[dtype]) for op in wanted for dtype in op.dtypes]
        suites = [(op, form, list(cases.standard_cases(op, form))) for op, form in kinds]
        total = sum(len(standard) for _, _, standard in suites)
        total += sum(1 for kind in kinds if exhaustive for _ in cases.sweep(*kind))
        # disable=None shows the bar only on a terminal.
        with tqdm(total=total * len(RULE_SETS), unit="case", disable=None, leave=False) as bar:
            for (op, form, standard), semantics in itertools.product(suites, RULE_SETS):
                bar.set_description(f"{op.name} {form.name} {semantics}")
                row = Row(op.name, form.name, semantics)
                kernel = ours.kernel(op.name, form, semantics)
                further = cases.sweep(op, form) if exhaustive else ()
                for case in itertools.chain(standard, further):
                    _check_call(reference, kernel, OpCall(op, form, semantics, case), row)
                    bar.update()
                if ours.runner.compiles:
                    static = [case for case in standard if case.also_static]
                    static += cases.image_cases(op, form)
                    calls = [OpCall(op, form, semantics, case) for case in static]
                    _check_static_shapes(reference, ours, calls, row)
                if ours.route.uses_npu and (form.name, semantics) == ("float32", RULE_SETS[0]):
                    _check_past_l2(reference, ours, op, form, row)
                report.rows.append(row)
    return report
