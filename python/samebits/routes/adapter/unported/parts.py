"""Cuts the parts that go to the NPU out of a graph. Each part runs in one piece."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from samebits.routes.adapter.unported import rule
from samebits.tf.graph_defs import Graph, copied, new_node, port, reach, source, values
from samebits.tf.sessions import VARIABLE_OPS

_PLUMBING = ("Identity", "NoOp", "Const", "PlaceholderWithDefault", "ReadVariableOp", *rule.ASSIGNS)


class Part(NamedTuple):
    """In the host's graph, a NoOp of this name stands for it. Each _Arg and each _Retval has an
    Identity of the same name there. That of a _Retval still lacks its input."""

    name: str
    graph: Graph

    def named(self, *ops: str) -> list[Any]:
        return [node for node in self.graph if node.op in ops]


def computes(node: Any) -> bool:
    return node.op not in (*_PLUMBING, *VARIABLE_OPS, "_Arg", "_Retval")


def _is_free(node: Any) -> bool:
    return node.op == "Const" and not node.input


def stages(graph: Graph, members: set[str], variables: set[str]) -> list[set[str]]:
    """Sorts the members into as few parts as the host's nodes between them allow, first to last.

    Each goes as late as it can, so that little but what the host needs is computed early.
    """
    found: list[set[str]] = []
    while members:
        between = reach(members, graph.before) - members
        early = reach(between, graph.before) & members
        last, members = members - early, early
        if any(computes(graph.nodes[n]) or not variables.isdisjoint(graph.before(n)) for n in last):
            found.insert(0, last)
    return found


def cut(graph: Graph, groups: list[set[str]], variables: set[str]) -> tuple[list[Any], list[Part]]:
    """The nodes that are left for the host, and a part for each group."""
    names = [f"samebits_part_{index}" for index in range(len(groups))]
    part_of = {member: name for name, group in zip(names, groups) for member in group}
    results: dict[str, dict[tuple[str, int], Any]] = {name: {} for name in names}
    host = []

    def from_outside(edge: str) -> str:
        part = part_of.get(source(edge))
        if part is None or edge[0] == "^":
            return f"^{part}" if part else edge
        known, dtype = results[part], graph.type_of(edge)
        node = new_node(f"{part}/out_{len(known)}", "_Retval", [edge], T=dtype)
        node.attr["index"].i = len(known)
        return str(known.setdefault((source(edge), port(edge)), node).name)

    def nodes_of(part: str, group: set[str]) -> list[Any]:
        inside: dict[object, Any] = {}
        awaited, arguments = [], itertools.count()

        def taken(edge: str) -> str:
            origin = graph.nodes[source(edge)]
            if origin.name in group:
                return edge
            if origin.name in variables:
                return str(inside.setdefault(origin.name, origin).name)
            # Another read gives the same value, because writes wait for the users of the first.
            is_read = origin.op == "ReadVariableOp" and origin.input[0] in variables
            if (edge[0] == "^" or origin.op == "Const" or is_read) and not _is_free(origin):
                awaited.append(from_outside(f"^{origin.name}"))
            key = (origin.name, port(edge))
            if edge[0] == "^" or key in inside:
                return inside[key].name if key in inside else ""
            if origin.op == "Const" or is_read:
                node = copied(origin, f"{part}/{origin.name}", map(taken, values(origin)))
            else:
                index, dtype = next(arguments), graph.type_of(edge)
                node = new_node(f"{part}/in_{index}", "_Arg", T=dtype, index={"i": index})
                host.append(new_node(node.name, "Identity", [from_outside(edge)], T=dtype))
                awaited.append(f"^{node.name}")
            return str(inside.setdefault(key, node).name)

        members = [node for node in graph if node.name in group]
        nodes = [copied(node, node.name, filter(None, map(taken, node.input))) for node in members]
        host.append(new_node(part, "NoOp", awaited))
        return [*inside.values(), *nodes]

    bodies = [nodes_of(name, group) for name, group in zip(names, groups)]
    for node in graph:
        if node.name not in part_of and node.name not in variables:
            host.append(copied(node, node.name, map(from_outside, node.input)))
    for name in names:
        for one in results[name].values():
            host.append(new_node(one.name, "Identity", [f"^{name}"], T=one.attr["T"]))
    used = {source(edge) for node in host for edge in node.input}
    return [node for node in host if node.name in used or not _is_free(node)], [
        Part(name, Graph([*body, *results[name].values()], graph.function))
        for name, body in zip(names, bodies)
    ]
