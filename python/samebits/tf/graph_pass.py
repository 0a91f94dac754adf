"""Takes a graph as TensorFlow has optimized it, just before it runs: see tf_ops/unported.cc."""

from __future__ import annotations

import ctypes
from typing import Any, Callable

from samebits.base.errors import SamebitsError
from samebits.tf import glue, installed
from samebits.tf.graph_defs import Graph

HOST = "/job:localhost/replica:0/task:0/device:CPU:0"
_HANDS_OFF = "_NoNeedOptimize"  # The adapter leaves a graph alone if any node has this mark.
_Taker = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)


def taking(build: Callable[[], Any], take: Callable[[Graph], list[Any] | None]) -> Any:
    """Returns what `build` does, with the nodes that `take` returns in place of its graph.

    If `take` returns None, so does this, and TensorFlow builds and runs nothing.
    """
    library = glue.load().library
    outcomes: list[BaseException | None] = []

    def taker(address: int, size: int) -> None:
        try:
            graph = _parsed(address, size)
            functions = {one.signature.name: one for one in graph.library.function}
            nodes = take(Graph(graph.node, functions.get))
            if nodes is not None:
                for node in nodes:
                    node.attr[_HANDS_OFF].b = True
                _send(library.samebits_tf_replace_graph, nodes)
            outcomes.append(None)
        except BaseException as error:  # It cannot pass through TensorFlow.
            outcomes.append(error)

    callback, result = _Taker(taker), None
    library.samebits_tf_take_next_graph(callback)
    try:
        result = build()
    except installed.tensorflow().errors.CancelledError:
        if not outcomes:
            raise
    finally:
        library.samebits_tf_take_next_graph(None)
    failure = outcomes[0] if outcomes else SamebitsError("TensorFlow hid a graph from samebits.")
    if failure:
        raise failure
    return result


def hand_over(nodes: list[Any]) -> list[Any]:
    """Inside `take`, in a Session: what the adapter makes of a graph of those nodes."""
    for node in (node for node in nodes if _HANDS_OFF in node.attr):
        del node.attr[_HANDS_OFF]  # The adapter marks functions, which TensorFlow then inlines.
    graphs = []
    taker = _Taker(lambda address, size: graphs.append(_parsed(address, size)))
    _send(glue.load().library.samebits_tf_hand_over, nodes, taker)
    return list(graphs[0].node)


def _parsed(address: int, size: int) -> Any:
    return installed.tensorflow().compat.v1.GraphDef.FromString(ctypes.string_at(address, size))


def _send(function: Any, nodes: list[Any], *others: Any) -> None:
    graph = installed.tensorflow().compat.v1.GraphDef(node=nodes)
    for node in graph.node:
        node.device = node.device or HOST
    function.restype, serialized = ctypes.c_char_p, graph.SerializeToString()
    error = function(serialized, ctypes.c_size_t(len(serialized)), *others)
    if error:
        raise SamebitsError(f"TensorFlow refused a graph that samebits made: {error.decode()}")
