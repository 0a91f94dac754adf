"""Grappler merges the nodes that compute the same, and keeps any one's name.

It first inlines functions and simplifies, so each node gets a key for what it comes to after that.
To take two nodes for twins wrongly costs only a longer list of sources.
"""

from __future__ import annotations

import collections
import weakref
from typing import Any, Hashable, NamedTuple, Sequence

from samebits.tf import installed, lines

# Each may turn out to change nothing, if its result has the shape and the type of its first input.
_MOVES = (
    *("Identity", "StopGradient", "PreventGradient", "Snapshot", "EnsureShape", "Cast"),
    *("Reshape", "Squeeze", "BroadcastTo", "Tile", "Pad", "Slice", "StridedSlice", "Transpose"),
)
_NEUTRAL = {"Add": 0, "AddV2": 0, "Sub": 0, "Mul": 1, "RealDiv": 1, "Pow": 1}
_POWERS = {2: "Square", 0.5: "Sqrt", -0.5: "Rsqrt", -1: "Reciprocal"}
_COMMUTATIVE = ("Add", "AddV2", "AddN", "Mul", "Maximum", "Minimum", "SquaredDifference")


class _Use(NamedTuple):
    """A node in one call of its function."""

    graph: int  # its id
    name: str
    key: int
    branches: dict[int, str]  # that it is in, by a number for each If

    def excludes(self, other: _Use) -> bool:
        return any(other.branches.get(one, name) != name for one, name in self.branches.items())


class _Keys:
    """Of a graph and the functions that it calls. It holds no graph, so that those can be freed."""

    def __init__(self, root: Any) -> None:
        self.version = root.version
        self._numbers: dict[Hashable, int] = {}
        self._one_more_than: dict[int, int] = {}
        self._branches: dict[int, str] = {}
        self.by_node: dict[tuple[int, str], list[_Use]] = collections.defaultdict(list)
        self.by_key: dict[int, list[_Use]] = collections.defaultdict(list)
        self._walk(root, [], root)

    def _number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _new(self) -> int:
        return self._number(len(self._numbers))

    def _walk(self, graph: Any, arguments: Sequence[int], root: Any) -> list[int]:
        """Gives the keys of its results."""
        keys = {one.name: key for one, key in zip(getattr(graph, "inputs", ()), arguments)}
        for op in graph.get_operations():  # Each comes after its inputs, except in a loop.
            if op.outputs and op.outputs[0].name in keys:
                continue
            inputs = [keys[one.name] if one.name in keys else self._new() for one in op.inputs]
            results = self._of_a_call(op, inputs, root) or [self._of_an_op(op, inputs)]
            for index, tensor in enumerate(op.outputs):
                is_given = index < len(results)
                keys[tensor.name] = results[index] if is_given else self._number((*results, index))
        return [keys[one.name] for one in getattr(graph, "outputs", ()) if one.name in keys]

    def _of_a_call(self, op: Any, inputs: list[int], root: Any) -> list[int]:
        if op.type.endswith("PartitionedCall"):
            callee = lines.called_graph(op, "f", root)
            return self._walk(callee, inputs, root) if callee else []
        # A branch is inlined if its condition is known, and a loop's body has its own arguments.
        is_an_if, is_a_loop = op.type.endswith("If"), op.type.endswith("While")
        outer, number = self._branches, self._new()
        for name in ("then_branch", "else_branch") if is_an_if else ("body",) * is_a_loop:
            callee = lines.called_graph(op, name, root)
            self._branches = {**outer, number: name}
            if callee:
                self._walk(callee, inputs[1:] if is_an_if else [], root)
        self._branches = outer
        return []

    def _of_an_op(self, op: Any, inputs: list[int]) -> int:
        if op._is_stateful or op.type.startswith("Placeholder"):
            return self._new()
        if op.type in _MOVES and _looks_unchanged(op):
            return inputs[0]
        kind = op.type
        numbers = [_number_in(one) for one in op.inputs] if kind in _NEUTRAL else []
        for place in (1, 0) if kind in _COMMUTATIVE else (1,):
            if numbers and numbers[place] == _NEUTRAL[kind]:
                return inputs[1 - place]
        if kind == "Pow" and numbers[1] in _POWERS:
            kind, inputs = _POWERS[numbers[1]], inputs[:1]
        elif kind == "Mul" and inputs[0] == inputs[1]:
            kind, inputs = "Square", inputs[:1]
        elif kind == "Log" and inputs[0] in self._one_more_than:
            kind, inputs = "Log1p", [self._one_more_than[inputs[0]]]
        attributes = sorted(op.node_def.attr.items())
        values = (hash(value.SerializeToString()) for name, value in attributes if name[0] != "_")
        key = self._number((kind, *(sorted(inputs) if kind in _COMMUTATIVE else inputs), *values))
        if kind.startswith("Add") and 1 in numbers:
            self._one_more_than[key] = inputs[1 - numbers.index(1)]
        # Grappler turns a division by a root into a product with Rsqrt.
        is_a_root = kind in ("Sqrt", "Rsqrt")
        self._note(op, self._number(("root", inputs[0])) if is_a_root else key)
        return key

    def _note(self, op: Any, key: int) -> None:
        use = _Use(id(op.graph), op.name, key, self._branches)
        self.by_node[use.graph, use.name].append(use)
        self.by_key[key].append(use)


def _looks_unchanged(op: Any) -> bool:
    given, result = op.inputs[0], op.outputs[0]
    return bool(given.dtype == result.dtype and given.shape.is_compatible_with(result.shape))


def _number_in(tensor: Any) -> Any:
    """None unless it is a constant of one element."""
    if tensor.op.type != "Const" or tensor.shape.num_elements() != 1:
        return None
    return installed.tensorflow().get_static_value(tensor).item()


_keys: weakref.WeakKeyDictionary[Any, _Keys] = weakref.WeakKeyDictionary()


def of(node: Any) -> list[Any]:
    """The other nodes, of the graphs that are running, that may compute the same as this one."""
    running = lines.running_graphs()
    graphs = {id(graph): graph for graph in (*running, node.graph)}
    found: dict[tuple[int, str], None] = {}
    # No running graph calls a dataset's function.
    for root in filter(lines.is_running, running) if node.graph in running else [node.graph]:
        if root not in _keys or _keys[root].version != root.version:
            _keys[root] = _Keys(root)
        for use in _keys[root].by_node.get((id(node.graph), node.name), ()):
            alike = (one for one in _keys[root].by_key[use.key] if not use.excludes(one))
            found.update(dict.fromkeys((one.graph, one.name) for one in alike))
    found.pop((id(node.graph), node.name), None)
    return [graphs[graph].get_operation_by_name(name) for graph, name in found if graph in graphs]
