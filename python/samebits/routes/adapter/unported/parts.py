"""Cuts the parts that go to the NPU out of a graph. Each part runs in one piece."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from samebits.routes.adapter.unported import rule
from samebits.tf.graph_defs import Graph, copied, new_node, port, reach, source, values
from samebits.tf.sessions import VARIABLE_OPS

_PLUMBING = ("Identity", "NoOp", "Const", "PlaceholderWithDefault", "ReadVariableOp", *rule.ASSIGNS)
_numbers = itertools.count()


class Part(NamedTuple):
    """In the host's graph, a NoOp of this name stands for it. Each _Arg and each _Retval has an
    Identity of the same name there. That of a _Retval still lacks its input."""

    name: str
    graph: Graph

    def named(self, op: str) -> list[Any]:
        return [node for node in self.graph if node.op == op]


def computes(node: Any) -> bool:
    return node.op not in (*_PLUMBING, *VARIABLE_OPS, "_Arg", "_Retval")


def stages(graph: Graph, members: set[str], variables: set[str]) -> list[set[str]]:
    """Sorts the members into as few groups as the host's nodes between them allow, first to last.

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


def cut(graph: Graph, groups: list[set[str]], variables: set[str]) -> tuple[Graph, list[Part]]:
    """The graph that is left for the host, and a part for each group."""
    bodies: dict[str, dict[str, Any]] = {f"samebits_part_{next(_numbers)}": {} for _ in groups}
    part_of = {member: part for part, group in zip(bodies, groups) for member in group}
    host: dict[str, Any] = {}
    awaited: dict[str, list[str]] = {part: [] for part in bodies}
    counts = {(part, op): itertools.count() for part in bodies for op in ("_Arg", "_Retval")}

    def inner(part: str, edge: str) -> str:
        """The graph engine gives all the constants of one name the value of the first, in every
        graph. So each part has names of its own, but for our ops, which reports name."""
        name = source(edge)
        return edge if rule.is_ours(graph.nodes[name]) else edge.replace(name, f"{part}/{name}", 1)

    def boundary(part: str, op: str, edge: str, inside: list[str], outside: list[str]) -> str:
        name = f"{part}/{source(edge)}/{op[1:]}_{port(edge)}"
        if name not in host:
            dtype, index = graph.type_of(edge), {"i": next(counts[part, op])}
            bodies[part][name] = new_node(name, op, inside, T=dtype, index=index)
            host[name] = new_node(name, "Identity", outside, T=dtype)
        return name

    def on_host(edge: str) -> str:
        part = part_of.get(source(edge))
        if part is None or edge[0] == "^":
            return f"^{part}" if part else edge
        return boundary(part, "_Retval", edge, [inner(part, edge)], [f"^{part}"])

    def in_part(part: str, edge: str) -> str:
        origin = graph.nodes[source(edge)]
        if part_of.get(origin.name) == part:
            return inner(part, edge)
        if origin.name in variables:
            return str(bodies[part].setdefault(origin.name, origin).name)
        # Another read gives the same value, because writes wait for the users of the first.
        is_repeated = origin.op == "Const" or is_read(origin, variables)
        if edge[0] != "^" and not is_repeated:
            name = boundary(part, "_Arg", edge, [], [on_host(edge)])
            awaited[part].append(f"^{name}")
            return name
        awaited[part] += [on_host(f"^{origin.name}")] if origin.input or not is_repeated else []
        if edge[0] == "^":
            return ""
        name = inner(part, origin.name)
        bodies[part][name] = copied(origin, name, [in_part(part, e) for e in values(origin)])
        return name

    for node in (node for node in graph if node.name not in variables):
        part = part_of.get(node.name)
        if part is None:
            host[node.name] = copied(node, node.name, [on_host(edge) for edge in node.input])
        else:
            name, inputs = inner(part, node.name), [in_part(part, edge) for edge in node.input]
            bodies[part][name] = copied(node, name, filter(None, inputs))
    host.update((part, new_node(part, "NoOp", awaited[part])) for part in bodies)
    used = {source(edge) for node in host.values() for edge in node.input}
    left = (node for node in host.values() if node.name in used or node.op != "Const")
    parts = [Part(part, Graph(body.values(), graph.function)) for part, body in bodies.items()]
    return Graph(left, graph.function), parts


def is_read(node: Any, variables: set[str]) -> bool:
    return node.op == "ReadVariableOp" and node.input[0] in variables
