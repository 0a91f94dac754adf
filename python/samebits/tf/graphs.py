"""Finds the nodes of our ops in TensorFlow's graphs."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

from samebits import native
from samebits.tf import installed, xla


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


def mentions_xla(graph: Any) -> bool:
    """Whether any of its nodes or functions asks for XLA, or for one of XLA's devices."""
    functions = [function.definition for function in graph._functions.values()]
    nodes = [operation.node_def for operation in graph.get_operations()]
    nodes += [node for function in functions for node in function.node_def]
    return any(map(xla.is_marked, functions + nodes)) or any("XLA" in n.device for n in nodes)


# By the name of each node of a graph: the names of all that compute the same.
_twins: weakref.WeakKeyDictionary[Any, dict[str, list[str]]] = weakref.WeakKeyDictionary()


def with_twins(node: Any) -> list[Any]:
    """It comes first. Grappler merges the nodes that compute the same, and keeps any one's name."""
    graph = node.graph
    if node.name not in _twins.get(graph, ()):
        alike: dict[object, list[str]] = {}
        twins = _twins[graph] = {}
        for op in graph.get_operations():  # Each comes after its inputs, except in a loop.
            inputs = [(twins.get(t.op.name, [t.op.name])[0], t.value_index) for t in op.inputs]
            attributes = sorted(op.node_def.attr.items())
            values = tuple(hash(value.SerializeToString()) for _, value in attributes)
            is_unique = op._is_stateful or op.type.startswith("Placeholder")
            twins[op.name] = alike.setdefault(
                op.name if is_unique else (op.type, *inputs, values), []
            )
            twins[op.name].append(op.name)
    others = (name for name in _twins[graph][node.name] if name != node.name)
    return [node, *map(graph.get_operation_by_name, others)]
