"""The functions of `samebits` that call a tool. Each imports its tool only when it is called."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Sequence

from samebits import native
from samebits.base import settings
from samebits.base.terms import CANN, OWN_RULES, validated

if TYPE_CHECKING:
    from os import PathLike

    from samebits.native import OpNames
    from samebits.tools.audit.live import Audit
    from samebits.tools.audit.report import AuditReport
    from samebits.tools.check.arrays import ArraysReport
    from samebits.tools.check.dumps import DumpsReport
    from samebits.tools.check.tally import CheckReport
    from samebits.tools.compare.verdict import CompareReport
    from samebits.tools.scan.nodes import ScanReport


def _with_ops(ops: OpNames | None) -> settings.Settings:
    return settings.read(ops=None if ops is None else native.ops_named(ops))


def assert_same_bits(actual: object, expected: object) -> None:
    """Requires the same type, shape and bits. Any NaN equals any NaN, but -0 is not +0.

    Args:
        actual: A tensor, ragged or not, an array, what converts to one, or a dict or list of such.
        expected: Another.

    Raises:
        AssertionError: They differ. The message has the entry, indices, hex bits and causes.
        TypeError: They do not hold numbers.
    """
    from samebits.base.differences import assert_same_bits

    __tracebackhide__ = True
    assert_same_bits(actual, expected)


def scan(
    model: str | PathLike[str], *, ops: OpNames | None = None, load: bool = False
) -> ScanReport:
    """Lists what in a saved model could differ on the 950. Without `load`, it only parses.

    Args:
        model: A SavedModel's folder or its .pb, a frozen .pb, a .pbtxt, a .meta, or the prefix or
            the folder of a checkpoint that has a .meta.
        ops: Those to look for, as for `enable()`. By default, all.
        load: Has Keras build a .keras or .h5 model, which may run code from the file.

    Returns:
        A report that renders in a notebook.

    Raises:
        SamebitsError: The file is missing, damaged, too large or no model.
    """
    from samebits.tools.scan.nodes import scan

    return scan(_with_ops(ops), Path(model), load)


def auditing(*, ops: OpNames | None = None, other_ops: bool = False) -> Audit:
    """Audits a `with` block: `with samebits.auditing() as audit:`, and then `audit.report`.

    Entering it calls `enable()`, unless something has already. Within it, XLA is off.

    Args:
        ops: Those to examine, as for `enable()`, besides any that are taken over already. By
            default, all.
        other_ops: Also watches the other ops that CANN computes differently.

    Raises:
        SamebitsError: As `enable()` does, and on the adapter route.
    """
    from samebits.tools.audit.live import Audit

    return Audit(settings.read(other_ops=other_ops), ops)


def compare(
    program: Sequence[str | PathLike[str]],
    *,
    ops: OpNames | None = None,
    semantics: str | None = None,
    repeat_anyway: bool = False,
) -> CompareReport:
    """Runs a program under its own rules and under CANN's, and compares the outcome.

    Args:
        program: What would follow `python`, such as ["train.py", "--steps", "8"].
        ops: Those to examine, as for `enable()`. By default, all.
        semantics: "tensorflow" or "xla", in place of the rules that each node has.
        repeat_anyway: Makes the later runs even if samebits cannot undo all that they do.

    Returns:
        A report that is true if the outcome is the same. It renders in a notebook.

    Raises:
        ValueError: There is no such rule set to hold against CANN's.
        SamebitsError: The program could not be started.
    """
    from samebits.tools.compare.runs import compare

    if semantics is not None and validated(semantics) == CANN:
        raise ValueError("The other run has CANN's rules already. Use 'tensorflow' or 'xla'.")
    settings = _with_ops(ops)._replace(semantics=semantics or OWN_RULES)
    return compare(settings, program, repeat_anyway)


def check(*, exhaustive: bool = False, ops: OpNames | None = None) -> CheckReport:
    """Compares every op, type and rule set with its reference, on the backend at hand.

    Args:
        exhaustive: Adds every pair of 16-bit operands, which takes minutes.
        ops: Only these, by name.

    Returns:
        A report that is true if all the bits were the same. It renders in a notebook.

    Raises:
        SamebitsError: The check could not run.
    """
    from samebits.tools.check.suite import check

    return check(settings.read(), exhaustive, ops)


def check_arrays(
    op: str,
    x: object,
    y: object,
    result: object = None,
    *,
    expect: str = "tensorflow",
    dtype: str | None = None,
) -> ArraysReport:
    """Runs an op on your arrays under TensorFlow's rules and CANN's, and checks each result.

    Args:
        op: TensorFlow's name for it, such as "Relu6Grad".
        x: The first input, as an array or what converts to one.
        y: The second, of the same type.
        result: One from elsewhere, such as a dump from the chip, to judge as well.
        expect: The rule set that the result must follow for the report to be true.
        dtype: The type of arrays that hold raw bits, or "bfloat16" for widened ones.

    Returns:
        A report with both results, and with the rule sets that yours `.follows`.

    Raises:
        SamebitsError: The op is unknown, the arrays do not fit it, or the check could not run.
    """
    from samebits.tools.check.arrays import check_arrays

    arrays = (x, y) if result is None else (x, y, result)
    return check_arrays(settings.read(), op, arrays, dtype, expect)


def check_dumps(
    dumps: str | PathLike[str],
    *,
    expect: str = "tensorflow",
    dtype: str | None = None,
    ops: OpNames | None = None,
) -> DumpsReport:
    """Says which rules each dumped node of our ops follows.

    Args:
        dumps: A folder of CANN's dumps, native or converted, or one such file.
        expect: The rule set that all must follow for the report to be true.
        dtype: "bfloat16" if the vendor's converter has widened such tensors to float32.
        ops: Only these, by name.

    Returns:
        A report that renders in a notebook.

    Raises:
        SamebitsError: There is no dump, or the check could not run.
    """
    from samebits.tools.check.dumps import check

    return check(settings.read(), Path(dumps), expect, dtype, ops)


def replay(recording: str | PathLike[str]) -> CheckReport:
    """Runs the calls that `samebits run --record` saved, on the backend at hand.

    Args:
        recording: The folder, or one of its files.

    Returns:
        A report that is true if our kernels gave the recorded bits.

    Raises:
        SamebitsError: A file cannot be read, or the check could not run.
    """
    from samebits.tools.check.recordings import replay

    return replay(settings.read(), Path(recording))


def load_audit(path: str | PathLike[str]) -> AuditReport:
    """Reads an audit.

    Args:
        path: The file that `samebits run --audit-json` wrote.

    Returns:
        Its report, which renders in a notebook.

    Raises:
        SamebitsError: The file is missing, is no audit, or is from a newer samebits.
    """
    from samebits.tools.audit.json_file import load

    return load(path)
