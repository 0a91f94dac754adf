"""Grappler computes what it can before a run, and keeps one of all the constants that are equal.

So the name of a constant's kernel does not tell which of them was used.
"""

from __future__ import annotations

import weakref
from typing import Any, Iterable, NamedTuple

from samebits import native

_NEED_ONLY_A_SHAPE = ("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike")
# For each graph: by the name of each node whose inputs are known before a run, what it gives.
_values: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()
# How many nodes of each graph those cover, and the graph's version then.
_looked_at: weakref.WeakKeyDictionary[Any, tuple[int, int]] = weakref.WeakKeyDictionary()
_NOT_YET = object()


class _Value(NamedTuple):
    digest: int
    is_finite: bool


def with_equals(node: Any, graphs: Iterable[Any]) -> list[Any]:
    """It comes first, and then the nodes of those graphs that may have become the same constant."""
    found = [node]
    if not is_known_early(node):
        return found
    ours, value = node.outputs[0], _value_of(node)
    for graph in graphs:
        for other in map(graph.get_operation_by_name, list(_known_early(graph))):
            theirs = other.outputs[0]
            is_alike = theirs.dtype == ours.dtype and theirs.shape.is_compatible_with(ours.shape)
            if other is not node and is_alike and _value_of(other) == value:
                found.append(other)
    return found


def is_known_early(node: Any) -> bool:
    return node.name in _known_early(node.graph)


def has_finite_inputs(node: Any) -> bool:
    """Whether that is known before a run."""
    known = _known_early(node.graph)
    if node.name not in known or not all(one.op.name in known for one in node.inputs):
        return False
    values = [_value_of(one.op) for one in node.inputs if one.dtype.is_floating]
    is_plain = all(one.value_index == 0 and not one.dtype.is_complex for one in node.inputs)
    return bool(values) and is_plain and all(value and value.is_finite for value in values)


def _known_early(graph: Any) -> dict[str, Any]:
    known = _values.setdefault(graph, {})
    if _looked_at.get(graph, (0, None))[1] == graph.version:
        return known
    ops = graph.get_operations()
    done, _ = _looked_at.get(graph, (0, 0))
    for op in ops[done:]:  # Each comes after its inputs, except in a loop.
        has_known_inputs = op.inputs and all(one.op.name in known for one in op.inputs)
        is_early = has_known_inputs or op.type in ("Const", *_NEED_ONLY_A_SHAPE)
        # To compute one of our ops would count as a call of the program's.
        is_ours = op.type in native.ops() or op.type.startswith("Samebits")
        if is_early and op.outputs and not (op._is_stateful or is_ours):
            known[op.name] = _NOT_YET
    _looked_at[graph] = len(ops), graph.version
    return known


def _value_of(node: Any) -> _Value | None:
    """None if TensorFlow cannot compute it from the graph alone."""
    # NumPy comes only now, because a test suite may still want to configure its threads.
    import numpy as np
    from tensorflow.python.framework.smart_cond import smart_constant_value

    known = _values[node.graph]
    if known[node.name] is _NOT_YET:
        try:
            value = smart_constant_value(node.outputs[0])
            found = _Value(hash(value.tobytes()), bool(np.isfinite(value).all()))
        except Exception:
            found = None
        known[node.name] = found
    return known[node.name]
