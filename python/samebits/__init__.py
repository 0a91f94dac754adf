"""TensorFlow's MulNoNan and Relu6Grad for the Ascend 950, with the same bits as TensorFlow's CPU.

Importing this imports neither TensorFlow nor NumPy, and changes nothing in them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from samebits.counters import launches
from samebits.errors import SamebitsError
from samebits.launching.enable import enable
from samebits.launching.node_log import read as placement
from samebits.ops import multiply_no_nan, register_ops, relu6_grad

if TYPE_CHECKING:
    from os import PathLike

    from samebits.parity.arrays_report import ArraysReport
    from samebits.parity.audit_report import AuditReport
    from samebits.parity.report import CheckReport

__version__ = "0.1.0"
__all__ = [
    "SamebitsError",
    "assert_same_bits",
    "check",
    "check_arrays",
    "enable",
    "launches",
    "load_audit",
    "multiply_no_nan",
    "placement",
    "register_ops",
    "relu6_grad",
    "replay",
]


def assert_same_bits(actual: object, expected: object) -> None:
    """Raises AssertionError, with indices, hex bits and causes, unless the two are the same.

    Takes tensors, arrays and what converts to them. Type and shape must agree too. Any NaN equals
    any NaN, and nothing else is forgiven: -0 is not +0.
    """
    from samebits.parity import compare

    __tracebackhide__ = True
    compare.assert_same_bits(actual, expected)


def check(*, exhaustive: bool = False) -> CheckReport:
    """Compares every op, type and rule set with its reference, on the backend at hand.

    `exhaustive` adds every pair of 16-bit operands, and takes minutes. Raises SamebitsError if the
    check cannot run.
    """
    from samebits.parity import check as parity

    return parity.check(exhaustive=exhaustive)


def check_arrays(op: str, x: object, y: object, result: object = None) -> ArraysReport:
    """Runs "MulNoNan" or "Relu6Grad" on these arrays, under both rule sets, with their references.

    Given a `result` from elsewhere, the report also says which rule sets it `.follows`.
    """
    from samebits.parity import own_arrays

    return own_arrays.check_arrays(op, x, y, result)


def replay(recording: str | PathLike[str]) -> CheckReport:
    """Runs the calls that `samebits run --record` saved, on the backend at hand.

    Takes the folder or one of its files. Raises SamebitsError for a file that it cannot read.
    """
    from samebits.parity import replay as parity

    return parity.replay(recording)


def load_audit(path: str | PathLike[str]) -> AuditReport:
    """The report that `samebits run --audit-json` wrote. It renders in a notebook."""
    from samebits.parity import audit

    return audit.load(path)
