"""Judges each dump against both references. None of our kernels takes part."""

from __future__ import annotations

import os
from pathlib import Path

from tqdm import tqdm

from samebits.bits.cases import Case
from samebits.bits.compare import Comparison, Difference
from samebits.dumps import finding, tensors
from samebits.dumps.report import DumpsReport
from samebits.errors import SamebitsError
from samebits.files.opening import errors_naming
from samebits.parity.check import start_reference
from samebits.parity.operands import Operands, could_be_widened
from samebits.parity.reference import OpCall, Reference
from samebits.runtime import choices
from samebits.runtime.semantics import RULE_SETS, validated


def _differences(
    reference: Reference, dump: finding.Dump, operands: Operands
) -> tuple[dict[str, Difference | None], str]:
    """By rule set, and whose results stood for TensorFlow's rules."""
    comparisons = {rules: Comparison(operands.form, operands.shape) for rules in RULE_SETS}
    sources = {}
    for _, (x, y, result) in operands.in_pieces():
        for rules, comparison in comparisons.items():
            call = OpCall(dump.op, operands.form, rules, Case("", x, y))
            reference.request(call)
            expected = reference.result()
            judged = result if dump.is_ours else call.allowing_for_cann(result, expected.bits)
            comparison.add(judged, expected.bits, dict(zip(dump.op.inputs, (x, y))))
            sources[rules] = expected.source
    return {rules: one.difference() for rules, one in comparisons.items()}, sources[RULE_SETS[0]]


def _judge(
    reference: Reference, dump: finding.Dump, dtype: str | None, report: DumpsReport
) -> None:
    try:
        name, given = tensors.read(dump)
        # A folder may hold nodes of several types, and only the converter's .npy files hide theirs.
        is_untyped = any(tensor.kind == "npy" for tensor in dump.converted.values())
        fits = is_untyped and could_be_widened(given)
        is_typed = not is_untyped or (given[0].array.dtype.kind == "f" and not fits)
        with errors_naming(dump.path):
            applies = not is_typed and (dtype == "bfloat16" or not fits)
            operands = Operands(dump.op, given, dtype if applies else None)
    except SamebitsError as error:
        report.add_unexamined(str(error))
        return
    differences, source = _differences(reference, dump, operands)
    report.add(dump, name, operands, differences, source)
    report.could_be_widened |= bool(fits and not applies and differences[report.expect])


def check(
    dumps: str | os.PathLike[str], expect: str, dtype: str | None, ops: choices.OpNames | None
) -> DumpsReport:
    """As `samebits.check_dumps`."""
    wanted = choices.ops(choices.ALL if ops is None else ops)
    path, report = Path(dumps), DumpsReport(validated(expect), wanted)
    if not finding.has_any(path):
        raise SamebitsError(
            f"{path} has none of CANN's dumps, which are named TYPE.NODE.TASK.STREAM.TIME."
        )
    with start_reference() as reference:
        for found in tqdm(finding.find(path), unit=" dumps", disable=None, leave=False):
            if isinstance(found, finding.Dump) and found.op.name not in wanted:
                report.files_of_other_ops += len(found.converted) or 1
            elif isinstance(found, finding.Dump):
                _judge(reference, found, dtype, report)
            elif isinstance(found, finding.Unreadable):
                report.add_unexamined(found.reason)
            elif found.op_type is None:
                report.other_files += 1
            else:
                report.files_of_other_ops += 1
    return report
