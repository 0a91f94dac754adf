"""As in the real one, open() replaces a context of any other class, and reads its options once."""

import contextlib
import ctypes
import os

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import ops

_LIBRARY = os.path.join(os.path.dirname(__file__), "_npu_ops.so")
tf.load_op_library(_LIBRARY)
_LossScaleOptimizer = tf.keras.mixed_precision.LossScaleOptimizer  # It needs Keras to import.


class _Options:
    precision_mode = None

    def as_dict(self):
        return {"precision_mode": self.precision_mode}


_options = _Options()
_handles = []


class _ContextWithDefaultDevice(context.Context):
    default_device = ""


class _Handle:
    def __init__(self):
        self.context_handle = context.context()._handle  # fails unless the context has started
        self.options = _options.as_dict()

    def as_default(self):
        ctypes.CDLL(_LIBRARY).StandInOpenDevice()
        context.context().default_device = "/device:CPU:0"
        ops.device = lambda name: contextlib.nullcontext()
        return self


def global_options():
    return _options


def open(device_id=None):
    if not isinstance(context.context(), _ContextWithDefaultDevice):
        replacement = _ContextWithDefaultDevice()
        replacement.ensure_initialized()
        context._set_context(replacement)
    if not _handles:
        _handles.append(_Handle())
    return _handles[0]
