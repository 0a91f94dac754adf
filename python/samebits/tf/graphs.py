"""Finds the nodes of our ops in TensorFlow's graphs, and notices those that XLA compiles.

XLA calls no registered kernel. This sees Python's calls of functions, and tf_ops/xla_watch.cc sees
each graph as it is prepared to run.
"""

from __future__ import annotations

import warnings
from typing import Any, Container, NamedTuple

from samebits import native
from samebits.base import settings
from samebits.native import counters
from samebits.tf import installed, patches

XLA_ADVICE = (
    "XLA's Relu6Grad already hides NaN, as CANN's does. To match a run under XLA, choose "
    "--semantics cann. To audit that code, set jit_compile=False."
)


class StockNode(NamedTuple):
    op: str
    name: str
    dtype: str


def stock_nodes_in(graph: Any) -> list[StockNode]:
    """Looks into the functions that the graph calls too."""
    ops, tf = native.ops(), installed.tensorflow()
    nodes = [operation.node_def for operation in graph.get_operations() if operation.type in ops]
    for function in graph._functions.values():
        nodes += [node for node in function.definition.node_def if node.op in ops]
    # In a function, the type may be left open.
    types = [node.attr["T"].type and tf.as_dtype(node.attr["T"].type).name for node in nodes]
    return [StockNode(node.op, node.name, dtype or "") for node, dtype in zip(nodes, types)]


def has_a_node_for_us(graph: Any, ops: list[str]) -> bool:
    nodes = (node for node in stock_nodes_in(graph) if node.op in ops)
    return any(node.dtype in ("", *native.ops()[node.op].dtypes) for node in nodes)


def xla_warning(op: str) -> str:
    return (
        f"XLA compiled {op} away, so those nodes did not run on our kernel and may have other "
        "bits. Set jit_compile=False, and leave automatic clustering off."
    ) + (f" {XLA_ADVICE}" if op == "Relu6Grad" else "")


def _must_compile(definition: Any) -> bool:
    return "_XlaMustCompile" in definition.attr and definition.attr["_XlaMustCompile"].b


def _compiled_nodes(function: Any) -> list[StockNode]:
    """Of the function, or of those that it calls."""
    if _must_compile(function.function_def):
        return stock_nodes_in(function.graph)
    return _compiled_callees(function.graph)


def _compiled_callees(graph: Any) -> list[StockNode]:
    called = [one for one in graph._functions.values() if _must_compile(one.definition)]
    return [node for one in called if one.graph for node in stock_nodes_in(one.graph)]


_SEE_XLA = "see which functions XLA compiles"


@patches.watching(_SEE_XLA)
def note_what_xla_compiled_before(graphs: list[Any], ops: Container[str]) -> None:
    """An iterator or a Session that was at work before an audit may run those nodes again, and
    neither Python nor a graph pass would see that."""
    for graph in graphs if installed.facts().has_jit_compile else ():
        if not graph.building_function or graph.name.startswith("Dataset_"):
            for op, node, _ in (one for one in _compiled_callees(graph) if one.op in ops):
                native.library().samebits_audit_escape(native.op_index(op), node.encode(), b"XLA")


@patches.watching(_SEE_XLA)
def watch_calls_into_xla(ops: Container[str]) -> None:
    """It watches calls and not traces, because a function may have been traced before an audit
    began. `ops` are those taken over, and may grow."""
    if not installed.facts().has_jit_compile:
        return
    from tensorflow.python.eager.function import ConcreteFunction

    executing_eagerly = installed.tensorflow().executing_eagerly

    def look_and_call(call: Any, function: Any, *arguments: Any, **options: Any) -> Any:
        if not executing_eagerly():  # The call only becomes a node, which may never run.
            return call(function, *arguments, **options)
        if not hasattr(function, "_samebits_compiled"):
            function._samebits_compiled, function._samebits_warned = [], set()
            with patches.watching(_SEE_XLA):
                function._samebits_compiled = _compiled_nodes(function)
        for op, node, _ in (one for one in function._samebits_compiled if one.op in ops):
            native.library().samebits_audit_escape(native.op_index(op), node.encode(), b"XLA")
            if (op, node) not in function._samebits_warned:
                function._samebits_warned.add((op, node))
                counters.of_this_process().add(op, counters.COMPILED_BY_XLA)
                if not settings.current().run_folder:  # or else the exit report says it
                    warnings.warn(f"samebits: {xla_warning(op)}", RuntimeWarning, stacklevel=3)
        return call(function, *arguments, **options)

    patches.wrap(ConcreteFunction, "_call_flat", look_and_call)
