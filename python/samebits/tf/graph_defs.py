"""Reads and writes TensorFlow's graphs as the protocol buffers NodeDef and FunctionDef."""

from __future__ import annotations

import collections
import functools
from typing import Any, Callable, Iterable, Iterator, NamedTuple

from samebits.tf import installed

_op_definition = functools.lru_cache(maxsize=None)(installed.op_definition)


class Slot(NamedTuple):
    """An input or an output of a node."""

    name: str  # as a FunctionDef spells it, such as "output:0"
    dtype: Any
    is_reference: bool  # to a variable, a table or the like, and not a value


def source(edge: str) -> str:
    """The node of an entry in NodeDef.input: "x" and "x:1" are values, and "^x" is only awaited."""
    return edge.lstrip("^").partition(":")[0]


def port(edge: str) -> int:
    return -1 if edge[0] == "^" else int(edge.partition(":")[2] or 0)


def values(node: Any) -> list[str]:
    return [edge for edge in node.input if edge[0] != "^"]


def waits(node: Any) -> list[str]:
    return [edge for edge in node.input if edge[0] == "^"]


def new_node(name: str, op: str, inputs: Iterable[str] = (), **attributes: Any) -> Any:
    """Each attribute is an AttrValue, or a dict of its fields."""
    v1 = installed.tensorflow().compat.v1
    node = v1.NodeDef(name=name, op=op)
    for key, value in attributes.items():
        node.attr[key].CopyFrom(v1.AttrValue(**value) if isinstance(value, dict) else value)
    return connect(node, inputs)


def connect(node: Any, inputs: Iterable[str]) -> Any:
    """TensorFlow wants the awaited nodes last."""
    edges = list(inputs)
    node.input[:] = [e for e in edges if e[0] != "^"] + sorted({e for e in edges if e[0] == "^"})
    return node


def copied(node: Any, name: str, inputs: Iterable[str]) -> Any:
    copy = type(node)()
    copy.CopyFrom(node)
    copy.name = name
    return connect(copy, inputs)


def reach(starts: Iterable[str], steps: Callable[[str], Iterable[str]]) -> set[str]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        new = set(steps(pending.pop())) - reached
        reached |= new
        pending += new
    return reached


class Graph:
    """Its nodes are in an order in which they can run. After changing one, make a new Graph."""

    def __init__(self, nodes: Iterable[Any], function: Callable[[str], Any]) -> None:
        """`function(name)` gives a FunctionDef, or None."""
        by_name = {node.name: node for node in nodes}
        self.function = function
        self._before = {name: list(map(source, node.input)) for name, node in by_name.items()}
        self._after: dict[str, list[str]] = {name: [] for name in by_name}
        unmet: collections.Counter[str] = collections.Counter()
        for name, node in by_name.items():
            if "_class" in node.attr:  # It names nodes that may go elsewhere.
                del node.attr["_class"]
            for other in self._before[name]:
                self._after[other].append(name)
                unmet[name] += not by_name[other].op.endswith("NextIteration")
        order = [name for name in by_name if not unmet[name]]
        for name in order:
            for other in () if by_name[name].op.endswith("NextIteration") else self._after[name]:
                unmet[other] -= 1
                order += [] if unmet[other] else [other]
        self.nodes = {name: by_name[name] for name in order}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.nodes.values())

    def before(self, name: str) -> list[str]:
        return self._before[name]

    def after(self, name: str) -> list[str]:
        return self._after[name]

    def users(self, name: str) -> list[Any]:
        """The nodes that take a value of this one."""
        nodes = (self.nodes[other] for other in dict.fromkeys(self._after[name]))
        return [node for node in nodes if name in map(source, values(node))]

    def definition(self, node: Any) -> Any:
        function = self.function(node.op)
        return function.signature if function else _op_definition(node.op)

    def inputs(self, node: Any) -> list[Slot]:
        return _slots(node, self.definition(node), "input_arg")

    def outputs(self, node: Any) -> list[Slot]:
        return _slots(node, self.definition(node), "output_arg")

    def type_of(self, edge: str) -> dict[str, int]:
        """As an attribute."""
        return {"type": self.outputs(self.nodes[source(edge)])[port(edge)].dtype.as_datatype_enum}

    def functions_of(self, node: Any) -> set[str]:
        """The names of those that it calls, however deep."""

        def called(one: Any) -> list[str]:
            named = [f.name for value in one.attr.values() for f in (value.func, *value.list.func)]
            return [name for name in (one.op, *named) if name and self.function(name)]

        def inner(name: str) -> list[str]:
            return [other for one in self.function(name).node_def for other in called(one)]

        return reach(called(node), inner)

    def within(self, node: Any) -> list[Any]:
        """The node, and those of its functions."""
        names = sorted(self.functions_of(node))
        return [node, *(one for name in names for one in self.function(name).node_def)]


def _slots(node: Any, definition: Any, kind: str) -> list[Slot]:
    def attribute(name: str) -> Any:
        defaults = (one.default_value for one in definition.attr if one.name == name)
        return node.attr[name] if name in node.attr else next(defaults)

    tf, slots = installed.tensorflow(), []
    for one in getattr(definition, kind):
        if one.type_list_attr:
            types = attribute(one.type_list_attr).list.type
        else:
            count = attribute(one.number_attr).i if one.number_attr else 1
            types = count * [one.type or attribute(one.type_attr).type]
        for index, dtype in enumerate(map(tf.as_dtype, types)):
            slots.append(Slot(f"{one.name}:{index}", dtype, one.is_ref or dtype == tf.resource))
    return slots


def as_function(graph: Graph, arguments: list[str], results: list[str]) -> Any:
    """A FunctionDef with no name. It takes the values of those nodes, and runs all the others."""
    function = installed.tensorflow().compat.v1.GraphDef().library.function.add()
    signature, taken = function.signature, {}
    for index, name in enumerate(arguments):
        taken[name] = signature.input_arg.add(name=f"input_{index}", **graph.type_of(name)).name

    def spelled(edge: str) -> str:
        name = source(edge)
        if edge[0] == "^" or name in taken:
            return "^" * (edge[0] == "^") + taken.get(name, name)
        return f"{name}:{graph.outputs(graph.nodes[name])[port(edge)].name}"

    for node in graph:
        if node.name not in taken and node.op != "_Retval":
            function.node_def.append(copied(node, node.name, map(spelled, node.input)))
            signature.is_stateful |= graph.definition(node).is_stateful
            if not graph.after(node.name):
                signature.control_output.append(node.name)
                function.control_ret[node.name] = node.name
    for index, edge in enumerate(results):
        name = signature.output_arg.add(name=f"output_{index}", **graph.type_of(edge)).name
        function.ret[name] = spelled(edge)
    return function
