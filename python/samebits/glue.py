"""Loads the glue (tf_ops/) into the installed TensorFlow, once."""

from __future__ import annotations

import ctypes
import threading
from typing import Any, Callable, NamedTuple

from samebits import counters, direct, installed, native, route
from samebits.building import libraries
from samebits.errors import SamebitsError


class Glue(NamedTuple):
    tf: Any
    library: ctypes.CDLL
    route: route.Route
    # By TensorFlow's name for the op: f(x, y, semantics=, name=) emits our own op.
    ops: dict[str, Callable[..., Any]]


_lock = threading.RLock()
_loaded: Glue | None = None


def load() -> Glue:
    global _loaded
    if _loaded is None:
        # Outside the lock: under `samebits run`, this import comes back here.
        tf = installed.tensorflow()
        with _lock:
            _loaded = _loaded or _load(tf)
    return _loaded


def reported_route() -> route.Route:
    """For a report. On the direct route this opens the NPU, to name it."""
    chosen = load().route
    return direct.chip().route() if chosen.name == "direct" else chosen


def _load(tf: Any) -> Glue:
    chosen = route.choose()
    native.library()
    if chosen.name == "direct":
        direct.attach()
    # The real path, because loading one library under two names would register its ops twice.
    path = libraries.glue_library(tf).resolve()
    try:
        module = tf.load_op_library(str(path))
    except tf.errors.OpError as error:
        raise SamebitsError(
            f"TensorFlow {tf.__version__} cannot load {path}: {error.message}. "
            "samebits supports TensorFlow 1.15, 2.6.5 and 2.16 to 2.22."
        ) from error
    library = native.load(path)
    library.samebits_tf_set_counters(counters.table())
    library.samebits_tf_set_backend(chosen.backend_number)
    ops = {op: getattr(module, native.snake_case(native.own_name(op))) for op in native.ops()}
    return Glue(tf, library, chosen, ops)
