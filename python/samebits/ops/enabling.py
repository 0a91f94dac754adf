"""Makes our own ops known to TensorFlow, and puts our kernels behind its ops."""

from __future__ import annotations

import threading
import warnings

from samebits import routes
from samebits.ops import transforms
from samebits.reports import listed
from samebits.runtime import choices, native
from samebits.runtime.semantics import validated
from samebits.takeover import kernels

_lock = threading.Lock()
_registered = False


def register_ops() -> None:
    """Makes our ops and their gradients known to TensorFlow, as a SavedModel that holds them needs.

    `enable()` and the first call of any of our ops do this too.

    Raises:
        SamebitsError: TensorFlow is missing, the glue cannot be built, or the route cannot start.
    """
    global _registered
    if _registered:
        return
    routes.started()
    with _lock:
        if not _registered:
            for op in native.ops().values():
                transforms.register(op)
            _registered = True


def enable(semantics: str = "tensorflow", *, ops: choices.OpNames | None = None) -> None:
    """From here on, TensorFlow's own MulNoNan and Relu6Grad, or other `ops`, run on our kernels.

    Graphs, gradients and SavedModels stay as they are, and types that we lack stay with
    TensorFlow's kernel. Call it early; with an adapter, before any other TensorFlow work.

    Args:
        semantics: The rule set, "tensorflow" or "cann". Call it again to change the rules.
        ops: Names, such as ["DivNoNan", "ReluGrad"], or "all". By default, those chosen before, or
            else those two. A later call can add ops, but on an adapter not even that.

    Raises:
        ValueError: There is no such rule set.
        SamebitsError: An op is unknown, the route cannot start, or it is too late: a Session or a
            dataset iterator is open that may hold TensorFlow's kernels, or the adapter has started.
    """
    validated(semantics)
    wanted = choices.ops(ops)
    with choices.unless_it_fails():
        if ops is not None:
            choices.choose_ops(wanted)  # first, because an adapter's package depends on it
        register_ops()
        # Only now: under `samebits run`, the import of TensorFlow has just taken ops over.
        kept = [op for op in kernels.taken_over() if op not in wanted]
        routes.started().take_over(semantics, [*wanted, *kept])
    if kept and ops is not None:
        choices.choose_ops([*wanted, *kept])
        message = f"samebits: {listed(kept)} cannot be given back, and still run on our kernels."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
