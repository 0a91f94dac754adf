"""As in the real one:

- open() replaces a context of any other class, and reads its options once;
- the device takes only functions, and only those called outside any scope of another device;
- as_default() makes later scopes void by replacing ops.device, and registers a gradient;
- as_default() also swaps dropout, and replaces tf.function with one that needs keywords and names.
"""

import contextlib
import os

import tensorflow as tf
from tensorflow.python.eager import context, def_function, function
from tensorflow.python.framework import ops

from npu_device import _npu_device_backends
from npu_device.train import npu_convert

_LossScaleOptimizer = tf.keras.mixed_precision.LossScaleOptimizer  # It needs Keras to import.


class _Options:
    precision_mode = None

    def as_dict(self):
        return {"precision_mode": self.precision_mode}


_options = _Options()
_npu_device_instances = {}
_scopes = []
_call_function = function._EagerDefinedFunction.call


class _ContextWithDefaultDevice(context.Context):
    default_device = ""

    @contextlib.contextmanager
    def device(self, name):
        _scopes.append(name)
        try:
            with super().device(name):
                yield
        finally:
            _scopes.pop()


def _call_on_the_device(*arguments, **options):
    _npu_device_backends.engine.StandInCallOnDevice(not any(_scopes))
    try:
        return _call_function(*arguments, **options)
    finally:
        _npu_device_backends.engine.StandInCallOnDevice(False)


_make_function, _call = def_function.function, def_function.Function.__call__


def _function(func=None, *arguments, **options):
    decorate = _make_function(*arguments, **options)
    return decorate if func is None else decorate(func)


def _call_by_name(self, *arguments, **options):
    assert self._python_function.__name__
    return _call(self, *arguments, **options)


class _Handle:
    def as_default(self):
        function._EagerDefinedFunction.call = _call_on_the_device
        ops.device = lambda name: contextlib.nullcontext()
        if "DropOutDoMask" not in ops.gradient_registry.list():
            tf.RegisterGradient("DropOutDoMask")(lambda node, upstream: None)
        tf.function = def_function.function = _function
        def_function.Function.__call__ = _call_by_name
        npu_convert.npu_convert_api()
        return self


def global_options():
    return _options


def open(device_id=None):
    if device_id is None:
        device_id = int(os.environ.get("ASCEND_DEVICE_ID", "0"))
    if not isinstance(context.context(), _ContextWithDefaultDevice):
        replacement = _ContextWithDefaultDevice()
        replacement.ensure_initialized()
        context._set_context(replacement)
    if not _npu_device_instances:
        handle = context.context()._handle  # fails unless the context has started
        _npu_device_backends.Open(handle, "NPU", device_id, _options.as_dict(), {})
        _npu_device_instances[device_id] = _Handle()
    return _npu_device_instances[device_id]
