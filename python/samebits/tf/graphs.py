"""Finds the nodes of our ops in TensorFlow's graphs."""

from __future__ import annotations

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
