"""The installed TensorFlow, and each way in which its version matters to us."""

from __future__ import annotations

import collections
import functools
import importlib.util
import re
import sys
from typing import Any

from samebits import native
from samebits.base import messages
from samebits.base.errors import SamebitsError

TESTED = "1.15, 2.6.5 and 2.16 to 2.22"
_FIX = 'In a clone of samebits, run: pip install ".[tf]"'


class Facts:
    """What differs between versions of TensorFlow. Other modules ask this, and not the version."""

    def __init__(self, version: str) -> None:
        release = tuple(int(number) for number in re.findall(r"\d+", version)[:2])
        self.version, self.release = version, release
        self.is_tested = release in ((1, 15), (2, 6)) or (2, 16) <= release <= (2, 22)
        # Whether one kernel can outrank another for the same op and type.
        self.honours_kernel_priority = release >= (2, 0)
        # Whether an eager call flushes subnormal numbers, as a node of a graph does.
        self.flushes_eagerly = release >= (2, 0)
        self.has_jit_compile = release >= (2, 0)
        self.callables_take_session_handles = release >= (2, 0)
        # Whether a function can be registered as elementwise, for all extension types at once.
        self.dispatches_elementwise = release >= (2, 7)
        self.has_op_determinism = release >= (2, 8)
        self.has_weak_tensors = release >= (2, 14)
        # Whether a bfloat16 op stops the flushing of inputs on its thread, for all later ops too.
        self.bfloat16_stops_flushing = release == (2, 6)
        # Whether an eager variable's value is destroyed with a Python object of its own.
        self.has_handle_deleter = release < (2, 7)
        # Private parts that were renamed. A newer TensorFlow would build a function's graph if it
        # were asked for `graph`.
        self.function_graph = "_cached_graph" if release >= (2, 13) else "graph"
        self.eager_bindings = "pywrap_tfe" if release >= (2, 2) else "pywrap_tensorflow"
        # The functions there that run an op, and the place of the op among their arguments.
        self.op_places = {
            "TFE_Py_Execute": 2,
            "TFE_Py_FastPathExecute": 1 if release >= (2, 4) else 2,
        }
        self.iterator_class = "OwnedIterator" if release >= (2, 1) else "IteratorV2"

    @property
    def op_def_method(self) -> str:
        is_public = hasattr(tensorflow().Graph, "op_def_for_type")
        return "op_def_for_type" if is_public else "_get_op_def"


def require_tensorflow() -> None:
    """Checks that it is there, without the seconds that an import takes."""
    if sys.modules.get("tensorflow") is None and importlib.util.find_spec("tensorflow") is None:
        raise SamebitsError(f"TensorFlow is not installed for {sys.executable}. {_FIX}")


def tensorflow() -> Any:
    require_tensorflow()
    try:
        import tensorflow as tf
    except ImportError as error:
        raise SamebitsError(f"TensorFlow cannot be imported: {error}. {_FIX}") from error
    return tf


def version() -> str:
    return str(tensorflow().__version__)


def version_and_devices() -> tuple[str, dict[str, int]]:
    """With how many it has of each type of device. That starts their drivers, so ask a child."""
    devices = tensorflow().config.experimental.list_physical_devices()
    return version(), dict(collections.Counter(device.device_type for device in devices))


@functools.lru_cache(maxsize=None)
def facts() -> Facts:
    """Those of the installed TensorFlow. If it is one that we have not tested, this says so."""
    found = Facts(version())
    if not found.is_tested:
        messages.warn_once(
            f"samebits has not been tested with TensorFlow {found.version}, but with {TESTED}. "
            "Run `samebits check` before you rely on it."
        )
    return found


def eager_bindings() -> Any:
    """The module through which each eager op and each function is run."""
    from tensorflow.python.eager import execute

    return getattr(execute, facts().eager_bindings)


def op_definition(op_type: str, graph: Any = None) -> Any:
    return getattr(graph or tensorflow().Graph(), facts().op_def_method)(op_type)


@functools.lru_cache(maxsize=None)
def knows_op(op_type: str) -> bool:
    try:
        op_definition(op_type)
    except (RuntimeError, tensorflow().errors.NotFoundError):
        # Which of the two errors is raised depends on the version of TensorFlow.
        return False
    return True


def stock_op(op: native.Op, x: Any, y: Any) -> Any:
    """Calls TensorFlow's own op, with nothing round it."""
    return getattr(tensorflow().raw_ops, op.name)(**dict(zip(op.inputs, (x, y))))


def stock_op_takes(op: native.Op, dtype: str) -> bool:
    """Whether this TensorFlow's definition of the op allows the type."""
    (types,) = (attribute for attribute in op_definition(op.name).attr if attribute.name == "T")
    return tensorflow().as_dtype(dtype).as_datatype_enum in types.allowed_values.list.type
