"""Our kernels on a user's arrays, and which rules a result of theirs follows."""

from __future__ import annotations

import contextlib
from typing import Sequence

import numpy as np

from samebits.bits.cases import Case
from samebits.bits.compare import Comparison
from samebits.parity import evaluate
from samebits.parity.arrays_report import ArraysReport
from samebits.parity.check import start_reference
from samebits.parity.operands import Named, Operands, could_be_widened
from samebits.parity.reference import OpCall
from samebits.parity.report import Row
from samebits.runtime import native
from samebits.runtime.semantics import RULE_SETS, validated


def check_arrays(
    op_name: str,
    x: object,
    y: object,
    result: object = None,
    expect: str = RULE_SETS[0],
    dtype: str | None = None,
) -> ArraysReport:
    op = native.op_named(op_name)
    arrays = map(np.asarray, (x, y) if result is None else (x, y, result))
    given = list(map(Named, (*op.inputs, "result"), arrays))
    return check(op, given, dtype, validated(expect), keep_results=True)


def check(
    op: native.Op,
    given: Sequence[Named],
    dtype: str | None,
    expect: str,
    keep_results: bool = False,
) -> ArraysReport:
    """Only `keep_results` fills the report's `ours` and `expected`, and takes memory for them."""
    operands = Operands(op, given, dtype)
    form, shape = operands.form, operands.shape
    name = f"{given[0].source} and {given[1].source}"
    rows = {rules: Row(op.name, form.name, rules) for rules in RULE_SETS}
    of_ours = {rules: Comparison(form, shape) for rules in RULE_SETS}
    of_theirs = {rules: Comparison(form, shape) for rules in RULE_SETS if given[2:]}
    between = Comparison(form, shape)
    numbers = form.decode(np.zeros(0)).dtype
    kept = [{r: np.empty(shape, numbers) for r in RULE_SETS if keep_results} for _ in range(2)]

    with start_reference() as reference, contextlib.closing(evaluate.OurKernels()) as kernels:
        route = kernels.route.describe()
        for piece, (x, y, *theirs) in operands.in_pieces():
            inputs, expected = dict(zip(op.inputs, (x, y))), {}
            for rules in RULE_SETS:
                call = OpCall(op, form, rules, Case(name, x, y))
                reference.request(call)
                ours = kernels.kernel(op.name, form, rules)(x, y)
                wanted = reference.result()
                expected[rules] = wanted.bits
                rows[rules].count(wanted)
                of_ours[rules].add(ours, wanted.bits, inputs)
                for result in theirs:
                    of_theirs[rules].add(
                        call.allowing_for_cann(result, wanted.bits), wanted.bits, inputs
                    )
                for results, bits in zip(kept, (ours, wanted.bits)) if keep_results else ():
                    results[rules][piece] = form.decode(bits)
            between.add(expected["cann"], expected["tensorflow"], inputs)
    for rules, row in rows.items():
        row.note(name, of_ours[rules].difference())
    judged = {rules: comparison.difference() for rules, comparison in of_theirs.items()}
    is_suspect = bool(judged.get(expect)) and dtype is None and could_be_widened(given)
    found = (kept[0], kept[1], judged, between.difference())
    return ArraysReport(route, list(rows.values()), *found, expect, is_suspect)
