"""`samebits check`: every op, type and rule set against its reference."""

from __future__ import annotations

import itertools

from tqdm import tqdm

from samebits import glue, installed, native, route
from samebits.errors import SamebitsError
from samebits.parity import cases, evaluate, subject, sweeps
from samebits.parity.compare import Difference, compare
from samebits.parity.formats import FORMATS, Array
from samebits.parity.reference import Answer, Question, Reference
from samebits.parity.report import CheckReport, Row
from samebits.semantics import RULE_SETS


def judge(question: Question, ours: Array, answer: Answer) -> Difference | None:
    op, form, _, case, _ = question
    if ours.shape != answer.bits.shape:
        raise SamebitsError(
            f"{op.name}, {case.name}: got shape {ours.shape}, expected {answer.bits.shape}."
        )
    return compare(ours, answer.bits, form, dict(zip(op.inputs, (case.x, case.y))))


def _check_case(
    reference: Reference, kernel: evaluate.Kernel, question: Question, row: Row
) -> None:
    reference.ask(question)
    ours = kernel(*question.case.operands())
    answer = reference.answer()
    difference = judge(question, ours, answer)
    if difference is not None and not question.cross_check:
        reference.ask(question._replace(cross_check=True))
        answer = reference.answer()
        difference = judge(question, ours, answer)
    row.add(question.case.name, answer, difference)


def check(*, exhaustive: bool = False) -> CheckReport:
    route.choose()
    installed.require_tensorflow()
    # The child starts first, so that the two imports of TensorFlow overlap.
    with Reference() as reference:
        report = CheckReport(glue.reported_route(), [])
        suites = [
            (op, FORMATS[dtype], list(cases.standard_cases(op, FORMATS[dtype])))
            for op in native.ops().values()
            for dtype in op.dtypes
        ]
        total = sum(
            len(standard) + exhaustive * sweeps.length(form) for _, form, standard in suites
        )
        # disable=None shows the bar only on a terminal.
        with tqdm(total=total * len(RULE_SETS), unit="case", disable=None, leave=False) as bar:
            for (op, form, standard), semantics in itertools.product(suites, RULE_SETS):
                bar.set_description(f"{op.name} {form.name} {semantics}")
                row = Row(op.name, form.name, semantics)
                kernel = subject.our_kernel(op.name, form, semantics)
                further = sweeps.sweep(form) if exhaustive else ()
                for number, case in enumerate(itertools.chain(standard, further)):
                    question = Question(op, form, semantics, case, number < len(standard))
                    _check_case(reference, kernel, question, row)
                    bar.update()
                report.rows.append(row)
    return report
