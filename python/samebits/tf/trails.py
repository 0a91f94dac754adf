"""Has tf_ops/device_watch.cc follow NaNs and infinities, and shows it what eager code fetches."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from typing import Any

from samebits import native
from samebits.tf import glue, installed, patches

_FETCH = "_SamebitsFetch"


def start() -> None:
    """Call it before the kernels' audit starts."""
    library = glue.load().library
    if not native.library().samebits_audit_is_on():
        library.samebits_tf_forget_trails()
    if glue.has_tensorflow_worked():
        library.samebits_tf_watch_the_cpu()
    _watch_eager_mode()
    if glue.started_eager_context() is not None:
        _find_devices(glue.started_eager_context())


def _fetch(context: Any, device: str, tensors: list[Any]) -> None:
    types = ("T", [tensor.dtype.as_datatype_enum for tensor in tensors])
    execute = installed.eager_bindings().TFE_Py_Execute
    execute(context._context_handle, device, _FETCH, tensors, types, 0)


def _find_devices(context: Any) -> None:
    one_of_each = {name.split(":")[-2]: name for name in context.devices()[::-1]}
    for kind, name in one_of_each.items():
        if not kind.startswith("XLA_"):
            with contextlib.suppress(Exception):  # That device has no kernel of ours.
                _fetch(context, name, [])


@functools.lru_cache(maxsize=None)
@patches.watching("follow NaNs through eager code")
def _watch_eager_mode() -> None:
    from tensorflow.python.eager import context
    from tensorflow.python.eager.function import ConcreteFunction
    from tensorflow.python.framework import ops

    tf, library = installed.tensorflow(), glue.load().library
    library.samebits_tf_trail_count.restype = ctypes.c_void_p
    trail_count = ctypes.c_uint64.from_address(library.samebits_tf_trail_count())
    is_on = native.library().samebits_audit_is_on

    def initialize(original: Any, self: Any) -> None:
        is_new = self._context_handle is None
        original(self)
        if is_new:
            _find_devices(self)

    def show(fetched: Any) -> None:
        # Nothing that goes wrong here may reach the program.
        with contextlib.suppress(Exception):
            for one in tf.nest.flatten(fetched) if trail_count.value and is_on() else ():
                if isinstance(one, ops.EagerTensor) and one.dtype.is_floating:
                    _fetch(context.context(), one.device, [one])

    def to_numpy(original: Any, tensor: Any) -> Any:
        value = original(tensor)
        if trail_count.value:
            show(tensor)
        return value

    def call(original: Any, *arguments: Any, **options: Any) -> Any:
        results = original(*arguments, **options)
        if trail_count.value:
            show(results)
        return results

    patches.wrap(context.Context, "ensure_initialized", initialize)
    patches.wrap(ops.EagerTensor, "_numpy", to_numpy)
    patches.wrap(ConcreteFunction, "_call_flat", call)
