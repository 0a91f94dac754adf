"""Makes our own ops known to TensorFlow, and puts our kernels behind its ops."""

from __future__ import annotations

import threading
import warnings
from typing import Any

from samebits import native, routes
from samebits.base import settings
from samebits.base.screen import listed
from samebits.base.terms import OWN_RULES, validated
from samebits.ops import module_of
from samebits.tf import functions, glue, installed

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
    settings.read()
    routes.started()
    with _lock:
        if not _registered:
            for op in native.ops().values():
                _register(op)
            _registered = True


def _register(op: native.Op) -> None:
    """TensorFlow refuses a second registration."""

    def emitter_of(node: Any) -> functions.Emit:
        return lambda x, y: routes.started().emitters[op.name](x, y, node.get_attr("semantics"))

    def gradient(node: Any, upstream: Any) -> tuple[Any, Any]:
        return module_of(op.name).gradient(emitter_of(node), *node.inputs, upstream)

    installed.tensorflow().RegisterGradient(native.own_name(op.name))(gradient)
    functions.register_vectorisation(op, emitter_of)


def enable(semantics: str | None = None, *, ops: native.OpNames | None = None) -> None:
    """From here on, TensorFlow's own MulNoNan and Relu6Grad, or other `ops`, run on our kernels.

    Graphs, gradients and SavedModels stay as they are, and types that we lack stay with
    TensorFlow's kernel. Call it early; with an adapter, before any other TensorFlow work.

    Args:
        semantics: The rule set: "tensorflow", "xla" or "cann". Naming one switches XLA off round
            these ops. By default each node keeps the rules that it has. Call it again to change.
        ops: Names, such as ["DivNoNan", "ReluGrad"], or "all". By default, those chosen before, or
            else those two. A later call can add ops, but on an adapter not even that.

    Raises:
        ValueError: There is no such rule set.
        SamebitsError: An op is unknown, the route cannot start, or it is too late: the adapter has
            started, or other rules are chosen while a Session or a dataset iterator is open.
    """
    rules = OWN_RULES if semantics is None else validated(semantics)
    before = settings.read()
    wanted = native.chosen_ops(before) if ops is None else native.ops_named(ops)
    try:
        # The choice is stored first, because importing TensorFlow may start the route, which reads
        # it.
        if ops is not None:
            settings.pass_on(ops=wanted)
        register_ops()
        # Asked after the import, because under `samebits run` that import takes ops over.
        kept = [op for op in glue.chosen() if op not in wanted]
        routes.started().take_over(rules, [*wanted, *kept])
    except BaseException:
        settings.pass_on(ops=before.ops)
        raise
    if kept and ops is not None:
        settings.pass_on(ops=native.in_order([*wanted, *kept]))
        message = f"samebits: {listed(kept)} stay on our kernels until Python is restarted."
        warnings.warn(message, RuntimeWarning, stacklevel=2)
