"""TensorFlow's MulNoNan and Relu6Grad for the Ascend 950, with the same bits as TensorFlow's CPU.

Importing this imports neither TensorFlow nor NumPy, and changes nothing in them.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from samebits.api import *  # noqa: F403
    from samebits.base.errors import SamebitsError as SamebitsError
    from samebits.base.report import Omission as Omission
    from samebits.base.report import Report as Report
    from samebits.native.counters import launches as launches
    from samebits.ops.div_no_nan import divide_no_nan as divide_no_nan
    from samebits.ops.enabling import enable as enable
    from samebits.ops.enabling import register_ops as register_ops
    from samebits.ops.mul_no_nan import multiply_no_nan as multiply_no_nan
    from samebits.ops.relu6_grad import relu6_grad as relu6_grad
    from samebits.ops.relu_grad import relu_grad as relu_grad
    from samebits.routes import direct as direct
    from samebits.routes.adapter.node_log import placement as placement
    from samebits.tools.audit.live import Audit as Audit
    from samebits.tools.audit.report import AuditReport as AuditReport
    from samebits.tools.check.arrays import ArraysReport as ArraysReport
    from samebits.tools.check.dumps import DumpsReport as DumpsReport
    from samebits.tools.check.tally import CheckReport as CheckReport
    from samebits.tools.compare.verdict import CompareReport as CompareReport
    from samebits.tools.scan.nodes import ScanReport as ScanReport

__version__ = "0.2.0"
# The public names, by module. Each is imported when it is first asked for.
_PUBLIC = {
    "api": "assert_same_bits auditing check check_arrays check_dumps compare load_audit replay "
    "scan",
    "base.errors": "SamebitsError",
    "base.report": "Omission Report",
    "native.counters": "launches",
    "ops.div_no_nan": "divide_no_nan",
    "ops.enabling": "enable register_ops",
    "ops.mul_no_nan": "multiply_no_nan",
    "ops.relu6_grad": "relu6_grad",
    "ops.relu_grad": "relu_grad",
    "routes.adapter.node_log": "placement",
    "tools.audit.report": "AuditReport",
    "tools.audit.live": "Audit",
    "tools.check.arrays": "ArraysReport",
    "tools.check.dumps": "DumpsReport",
    "tools.check.tally": "CheckReport",
    "tools.compare.verdict": "CompareReport",
    "tools.scan.nodes": "ScanReport",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
# Set this way, because type checkers would take a computed __all__ for an empty one.
globals()["__all__"] = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"samebits.{_HOMES[name]}"), name)
        return globals()[name]
    if name == "direct":
        return importlib.import_module("samebits.routes.direct")
    raise AttributeError(f"module 'samebits' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
