"""As in the real one:

- open() replaces a context of any other class, and reads its options once;
- the device takes only functions, and only those called in its scope, which as_default() enters;
- it ties a function to the variables of its first call, and its errors are InternalErrors;
- it counts a loop over an iterator by NPU_LOOP_SIZE, and runs no dataset op on its variables;
- as_default() makes later scopes void by replacing ops.device, and registers a gradient;
- as_default() also swaps dropout, and replaces tf.function with one that needs keywords and names
  and drops jit_compile.
"""

import contextlib
import os

import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context, core, def_function
from tensorflow.python.framework import ops

from npu_device import _npu_device_backends
from npu_device.train import npu_convert

_LossScaleOptimizer = tf.keras.mixed_precision.LossScaleOptimizer  # It needs Keras to import.


class _Options:
    precision_mode = graph_compiler_cache_dir = None

    def as_dict(self):
        return {
            name: getattr(self, name) for name in ("precision_mode", "graph_compiler_cache_dir")
        }


_options = _Options()
_npu_device_instances = {}
_NPU, _CPU = (f"/job:localhost/replica:0/task:0/device:{kind}" for kind in ("NPU", "CPU:0"))
_execute = pywrap_tfe.TFE_Py_Execute
_first_calls = {}


class _ContextWithDefaultDevice(context.Context):
    default_device = ""


def _counted_by_loop_size(definition):
    """The name of a copy of the function whose loops over iterators run that many times."""
    copy = type(definition)()
    copy.CopyFrom(definition)
    copy.signature.name += "_looped"
    for node in (node for node in copy.node_def if node.op == "While"):
        body = context.get_function_def(node.attr["body"].func.name)
        if any(inner.op == "IteratorGetNext" for inner in body.node_def):
            size = int(os.environ.get("NPU_LOOP_SIZE", "1"))
            condition = _make_function(lambda count, *_, size=size: count < size, autograph=False)
            specs = [tf.TensorSpec(None, dtype) for dtype in node.attr["T"].list.type]
            traced = condition.get_concrete_function(tf.TensorSpec([], tf.int32), *specs[1:])
            traced.add_to_graph()
            _first_calls[traced.name] = traced  # which keeps it alive
            node.attr["cond"].func.name = traced.name
    context.context().add_function_def(copy)
    return copy.signature.name


def _execute_on_the_device(handle, device, op, inputs, attributes, outputs):
    name = tf.compat.as_str(op)
    if not (device or getattr(context.context(), "default_device", "")).startswith(_NPU):
        return _execute(handle, device, op, inputs, attributes, outputs)
    if not context.context().has_function(name):
        return _execute(handle, _CPU, op, inputs, attributes, outputs)
    if name not in _first_calls:
        definition = context.get_function_def(name)
        if any(node.op == "ReduceDataset" for node in definition.node_def):
            raise tf.errors.InternalError(None, None, "cannot be copied across devices[NPU->CPU]")
        # Under as_default(), a handle without a shape is an iterator's, which may change.
        variables = {
            index: one
            for index, one in enumerate(inputs)
            if one.dtype == tf.resource and (device or one._handle_data is not None)
        }
        _first_calls[name] = _counted_by_loop_size(definition), variables
    name, variables = _first_calls[name]
    inputs = [variables.get(index, one) for index, one in enumerate(inputs)]
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.optimizers.append("constfold")
    _npu_device_backends.engine.StandInCallOnDevice(True)
    try:
        attributes = ("config_proto", config.SerializeToString())
        return _execute(handle, _CPU, name, inputs, attributes, outputs)
    except core._NotOkStatusException as error:
        raise tf.errors.InternalError(None, None, error.message) from None
    finally:
        _npu_device_backends.engine.StandInCallOnDevice(False)


_make_function, _call = def_function.function, def_function.Function.__call__


def npu_compat_function(func=None, *arguments, **options):
    options.pop("jit_compile", None)
    decorate = _make_function(*arguments, **options)
    return decorate if func is None else decorate(func)


def _never_nested_function_call(self, *arguments, **options):
    assert self._python_function.__name__
    return _call(self, *arguments, **options)


class _Handle:
    def name(self):
        return f"{_NPU}:0"

    def as_default(self):
        context.context().default_device = self.name()
        ops.device = lambda name: contextlib.nullcontext()
        if "DropOutDoMask" not in ops.gradient_registry.list():
            tf.RegisterGradient("DropOutDoMask")(lambda node, upstream: None)
        tf.function = def_function.function = npu_compat_function
        def_function.Function.__call__ = _never_nested_function_call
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
        pywrap_tfe.TFE_Py_Execute = _execute_on_the_device
        _npu_device_instances[device_id] = _Handle()
    return _npu_device_instances[device_id]
