"""Opens npu_device for a program that does not open it itself, and sees it opened by one that does.

It must be open before any TensorFlow work. But opening fixes its options and TensorFlow's, which
the program may still want to set, so it waits for the first work. So does its import, which needs
Keras: under `samebits run` we may be inside Keras's own `import tensorflow` now.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import threading
from typing import Any

from samebits.errors import SamebitsError
from samebits.routes.adapter import node_log, sessions
from samebits.routes.adapter.engine import DEVICE, IF_PORTED, Engine
from samebits.runtime import installed
from samebits.takeover.kernels import started_eager_context

_MODULE = "npu_device.npu_device"
_lock = threading.RLock()


def watch(engine: Engine) -> None:
    from tensorflow.python.eager import context
    from tensorflow.python.framework import ops

    if started_eager_context() is not None and not engine.is_ported():
        raise SamebitsError(
            "enable() came too late, or the first call of a samebits op did: TensorFlow has "
            "started, and npu_device must be opened first. Restart, and call samebits.enable() "
            f"before any other TensorFlow work. {IF_PORTED}"
        )
    for opened_already in getattr(sys.modules.get(_MODULE), "_npu_device_instances", ()):
        engine.before_work(DEVICE, opened_already)
    start, scope = context.Context.ensure_initialized, ops.device
    is_decided = False

    def start_and_open(current: Any) -> None:
        nonlocal is_decided
        start(current)
        _watch_opening(engine)  # A ported program's open() starts a context, so it comes here.
        # Work in a Graph, as an Estimator's is, reaches the NPU through its Session.
        if is_decided or not ops.executing_eagerly_outside_functions():
            return
        with _lock:
            if engine.our_way != DEVICE and engine.is_ours_to_start(DEVICE):
                _open(engine, current)
            is_decided = True

    def open_and_enter(name: Any) -> Any:
        # Once open, the adapter replaces ops.device and ignores the program's scopes. The first
        # scope must not be the exception.
        if context.executing_eagerly():
            context.ensure_initialized()
        return (scope if ops.device is open_and_enter else ops.device)(name)

    context.Context.ensure_initialized, ops.device = start_and_open, open_and_enter


def _watch_opening(engine: Engine) -> None:
    """Only the innermost call knows the device for sure."""
    backends = getattr(sys.modules.get(_MODULE), "_npu_device_backends", None)
    if backends is None or hasattr(backends.Open, "__wrapped__"):
        return
    open_device = backends.Open

    @functools.wraps(open_device)
    def prepare_and_open(handle: Any, name: str, device: int, options: Any, *others: Any) -> Any:
        sessions.refuse_if_ours_hold_the_engine(engine)
        engine.before_work(DEVICE, device)
        node_log.note_precision(options)
        return open_device(handle, name, device, options, *others)

    backends.Open = prepare_and_open


def _open(engine: Engine, current: Any) -> None:
    engine.before_work(DEVICE, None)  # first, so that a broken adapter fails in the witnesses
    engine.our_way = DEVICE
    package: Any = importlib.import_module(engine.adapter.name)
    module: Any = importlib.import_module(_MODULE)
    _watch_opening(engine)
    # open() replaces a context of any other class, but this one has the program's seed and
    # settings, and an op is running in it. That class keeps the two attributes as properties.
    thread_data = vars(current).pop("_thread_local_data")
    current.__class__ = module._ContextWithDefaultDevice
    current.default_device = ""
    current._thread_local_data = thread_data

    open_device, options = module.open, module.global_options().as_dict()
    _make_default(open_device())

    @functools.wraps(open_device)
    def open_again(*arguments: Any, **keywords: Any) -> Any:
        if module.global_options().as_dict() != options:
            raise SamebitsError(
                "These options for npu_device would be ignored: samebits opened it at the "
                f"program's first TensorFlow work. Import npu_device before that work. {IF_PORTED}"
            )
        return open_device(*arguments, **keywords)

    package.open = module.open = open_again


def _make_default(handle: Any) -> None:
    """as_default(), less the changes to TensorFlow that only a ported program can expect."""
    from tensorflow.python.eager import def_function

    stock_signature = inspect.signature(def_function.function)
    stock_call = def_function.Function.__call__
    # It would swap dropout for ops that only the adapter has, in saved models and on the host too.
    converter: Any = importlib.import_module("npu_device.train.npu_convert")
    convert, converter.npu_convert_api = converter.npu_convert_api, lambda: None
    try:
        handle.as_default()
    finally:
        converter.npu_convert_api = convert
    adapters_function, adapters_call = def_function.function, def_function.Function.__call__

    def function(*arguments: Any, **keywords: Any) -> Any:
        """The adapter's tf.function takes its options only by keyword."""
        return adapters_function(**stock_signature.bind(*arguments, **keywords).arguments)

    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        """The adapter's call fails for what has no name, as in tf.function(model)."""
        has_name = hasattr(self._python_function, "__name__")
        return (adapters_call if has_name else stock_call)(self, *arguments, **keywords)

    installed.tensorflow().function = def_function.function = function
    def_function.Function.__call__ = call
