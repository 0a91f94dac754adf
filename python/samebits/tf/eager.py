"""Sees each eager op and each call of a function that may reach a variable, and runs functions."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import weakref
from typing import Any, Callable, Iterator, NamedTuple, Sequence

from samebits.tf import graph_pass, installed, patches
from samebits.tf.graph_defs import Graph, new_node

_graphs: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
_execute: list[Callable[..., Any]] = []  # TensorFlow's own
_function_calls = [0]


class Call(NamedTuple):
    op: str  # or the name of a function
    name: str
    inputs: Sequence[Any]
    attributes: Sequence[Any]  # names and values in turn
    device: str
    run: Callable[[], Any]  # as TensorFlow would

    def node(self) -> Any:
        """With no inputs, and only with those attributes that an op on variables may have."""
        tf, node = installed.tensorflow(), new_node("", self.op)
        given = dict(zip(self.attributes[::2], self.attributes[1::2]))
        for one in Graph((), function).definition(node).attr:
            value: Any = given.get(one.name)
            if one.type == "shape":
                node.attr[one.name].shape.CopyFrom(tf.TensorShape(value).as_proto())
            elif one.type == "list(type)":
                node.attr[one.name].list.type[:] = [tf.as_dtype(v).as_datatype_enum for v in value]
            elif value is None:
                continue
            elif one.type == "type":
                node.attr[one.name].type = tf.as_dtype(value).as_datatype_enum
            elif one.type == "string":
                node.attr[one.name].s = tf.compat.as_bytes(value)
            elif one.type in ("int", "bool"):
                setattr(node.attr[one.name], one.type[0], value)
        return node


@patches.needed("send functions to the NPU")
def watch(execute: Callable[[Call], Any]) -> None:
    from tensorflow.python import pywrap_tfe
    from tensorflow.python.eager import context, core
    from tensorflow.python.eager import execute as executing
    from tensorflow.python.eager.function import _EagerDefinedFunction
    from tensorflow.python.framework.ops import EagerTensor

    tf = installed.tensorflow()
    plain = (context.Context, str, bytes, int, float, type(None), tf.DType)

    def run_quickly(original: Any, *arguments: Any) -> Any:
        """TensorFlow's fast path reads variables in C++. This error sends an op the slow way."""
        for one in arguments:
            if one.dtype == tf.resource if type(one) is EagerTensor else not isinstance(one, plain):
                raise core._FallbackException
        if arguments[1] == "VarHandleOp":
            raise core._FallbackException
        return original(*arguments)

    def run(original: Any, op_name: Any, num_outputs: int, *others: Any, **keywords: Any) -> Any:
        given = {**dict(zip(("inputs", "attrs", "ctx"), others)), **keywords}
        as_usual = functools.partial(original, op_name, num_outputs, *others, **keywords)
        inputs, attributes = list(given["inputs"]), given["attrs"] or ()
        if not all(type(one) is EagerTensor for one in inputs):
            return as_usual()  # TensorFlow has an error for a graph's tensor.
        op, name = tf.compat.as_str(op_name), given.get("name") or ""
        return execute(Call(op, name, inputs, attributes, given["ctx"].device_name, as_usual))

    def call_function(original: Any, self: Any, *arguments: Any, **keywords: Any) -> Any:
        _graphs[self.signature.name] = self.graph
        _function_calls[0] += 1
        return original(self, *arguments, **keywords)

    _execute.append(executing.quick_execute)
    patches.wrap(pywrap_tfe, "TFE_Py_FastPathExecute", run_quickly)
    patches.wrap(executing, "execute_with_cancellation", run)
    patches.wrap(_EagerDefinedFunction, "call", call_function)
    ours = patches.wrap(executing, "quick_execute", run)
    if executing.execute is _execute[0]:
        executing.execute = ours


@patches.needed("see training in eager mode")
def watch_gradients(on_gradient: Callable[[], None]) -> None:
    """Not for those of a Session's graph, nor for those that call a function that we watch."""
    from tensorflow.python.eager.backprop import GradientTape
    from tensorflow.python.framework import ops

    def gradient(original: Any, *arguments: Any, **keywords: Any) -> Any:
        before, result = _function_calls[0], original(*arguments, **keywords)
        if before == _function_calls[0] and ops.executing_eagerly_outside_functions():
            on_gradient()
        return result

    patches.wrap(GradientTape, "gradient", gradient)


@functools.lru_cache(maxsize=1024)
def function(name: str) -> Any:
    """The FunctionDef of that name, or None for the name of an op."""
    from tensorflow.python.eager import context

    return context.get_function_def(name) if context.context().has_function(name) else None


def optimized(call: Call) -> Graph:
    """The graph of a function as TensorFlow would run it, but with If and While whole."""
    from tensorflow.python.eager import context

    options = context.context().function_call_options.config_proto_serialized
    config = installed.tensorflow().compat.v1.ConfigProto.FromString(options)
    config.experimental.executor_type = "SINGLE_THREADED_EXECUTOR"  # which needs them whole
    rewrites = config.graph_options.rewrite_options
    rewrites.remapping = rewrites.OFF  # It makes fused ops that only the CPU has.
    attributes = ("config_proto", config.SerializeToString())
    graphs: list[Graph] = []
    outputs = len(function(call.op).signature.output_arg)
    with _on(graph_pass.HOST):
        graph_pass.taking(lambda: _run(call.op, outputs, call.inputs, attributes), graphs.append)
    for node in graphs[0]:  # TensorFlow may have made a function for one call of another.
        for name in graphs[0].functions_of(node):
            if not context.context().has_function(name):
                context.context().add_function_def(graphs[0].function(name))
    return Graph(graphs[0], function)


def graph_of(function_name: str) -> Any:
    return _graphs.get(function_name)


def is_anonymous(variable: Any) -> bool:
    from tensorflow.python.eager import context

    return bool(variable.attr["shared_name"].s.decode() == context.shared_name())


def new_handle(variable: Any, device: str | None) -> Any:
    from tensorflow.python.eager import context

    shape = [dimension.size for dimension in variable.attr["shape"].shape.dim]
    attributes = ("dtype", variable.attr["dtype"].type, "shape", shape, "container", "")
    with _on(device):
        return _run("VarHandleOp", 1, [], (*attributes, "shared_name", context.shared_name()))[0]


def identity(tensor: Any) -> Any:
    return _run("Identity", 1, [tensor], ("T", tensor.dtype.as_datatype_enum))[0]


def callable_for(
    definition: Any, owner: str, device: str | None
) -> Callable[[Sequence[Any]], list[Any]]:
    """Equal functions of one owner are one function, and so share the state of their kernels."""
    from tensorflow.python.eager import context

    definition.signature.ClearField("name")
    digest = hashlib.sha256(owner.encode() + definition.SerializeToString(deterministic=True))
    definition.signature.name = name = f"samebits_{digest.hexdigest()[:32]}"
    if not context.context().has_function(name):
        context.context().add_function_def(definition)
    count = len(definition.signature.output_arg)

    def call(inputs: Sequence[Any]) -> list[Any]:
        options = context.context().function_call_options
        attributes = ("config_proto", options.config_proto_serialized)
        with _on(device):
            return _run(name, count, inputs, None if device else attributes)

    return call


@contextlib.contextmanager
def _on(device: str | None) -> Iterator[None]:
    from tensorflow.python.eager import context

    with context.device(device) if device else contextlib.nullcontext():
        yield


def _run(op: str, outputs: int, inputs: Sequence[Any], attributes: Any) -> list[Any]:
    from tensorflow.python.eager import context

    return list(_execute[0](op, outputs, list(inputs), attributes, context.context()) or ())
