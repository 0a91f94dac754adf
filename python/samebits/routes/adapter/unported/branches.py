"""A Session's cond and while_loop, whose nodes may not run at all, or many times."""

from __future__ import annotations

from typing import Any

from samebits.tf import installed
from samebits.tf.graph_defs import Graph, copied, port, source, values

_KINDS = ("Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond", "ControlTrigger")
OPS = (*_KINDS, *(f"Ref{kind}" for kind in _KINDS))


def decided(graph: Graph, flags: dict[str, bool]) -> Graph:
    """With only the branch that is taken of each cond on a constant, or on one of those nodes."""
    known, nodes = dict(flags), []
    dead: set[str] = set()
    taken: dict[str, bool] = {}

    def is_live(edge: str) -> bool:
        name = source(edge)
        return name not in dead and (edge[0] == "^" or taken.get(name, port(edge)) == port(edge))

    for node in graph:
        edges = [source(e) if e[0] != "^" and source(e) in taken else e for e in node.input]
        live = [edge for edge, old in zip(edges, node.input) if is_live(old)]
        given = [e for e in live if e[0] != "^" and "NextIter" not in graph.nodes[source(e)].op]
        is_merge = node.op.endswith("Merge")
        if not given if is_merge else len(live) < len(edges) and node.op != "ControlTrigger":
            if node.op == "_Retval":
                return graph  # TensorFlow has an error for that.
            dead.add(node.name)
            continue
        op = node.op
        if op.endswith("Switch") and source(given[1]) in known:
            taken[node.name] = known[source(given[1])]
            op, live[1] = op.replace("Switch", "Identity"), f"^{source(given[1])}"
        elif is_merge and len(given) == 1 and not all(map(is_live, values(node))):
            if any(f"{node.name}:1" in user.input for user in graph.users(node.name)):
                return graph  # It is asked which input it took.
            op = op.replace("Merge", "Identity")
        nodes.append(copied(node, node.name, live))
        if op != node.op:
            nodes[-1].op = op
            for name in set(node.attr) - {"T"}:
                del nodes[-1].attr[name]
        if op in ("Identity", "PlaceholderWithDefault", "LogicalNot") and source(live[0]) in known:
            known[node.name] = known[source(live[0])] != (op == "LogicalNot")
        elif op == "Const" and _is_flag(node):
            known[node.name] = bool(installed.tensorflow().make_ndarray(node.attr["value"].tensor))
    return Graph(nodes, graph.function)


def _is_flag(constant: Any) -> bool:
    tensor = constant.attr["value"].tensor
    return installed.tensorflow().as_dtype(tensor.dtype).is_bool and not tensor.tensor_shape.dim


def enclosed(graph: Graph) -> dict[str, Any]:
    """Each node that may not run exactly once, with a Switch or an Enter that leads to it."""
    conditions: dict[str, dict[tuple[str, int], Any]] = {}

    def of(edge: str) -> dict[tuple[str, int], Any]:
        node = graph.nodes[source(edge)]
        if not node.op.endswith("Switch"):
            return conditions[node.name]
        predicate = node.input[1]
        while graph.nodes[source(predicate)].op == "Identity":
            predicate = graph.nodes[source(predicate)].input[0]
        return {**conditions[node.name], (predicate, port(edge)): node}

    def earlier(edges: Any) -> list[str]:
        return [edge for edge in edges if source(edge) in conditions]

    for node in graph:
        found = {key: by for edge in earlier(node.input) for key, by in of(edge).items()}
        sides = [of(edge) for edge in earlier(values(node))] if node.op.endswith("Merge") else []
        if node.op.endswith("Enter"):
            found[node.attr["frame_name"].s.decode(), -2] = node
        elif node.op.endswith("Exit"):
            entry = node
            while not entry.op.endswith("Enter"):
                entry = graph.nodes[source(earlier(entry.input)[0])]
            found = {key: by for edge in entry.input for key, by in of(edge).items()}
        elif len(sides) == 2:
            own = [sorted(set(side) - set(other)) for side, other in (sides, sides[::-1])]
            if len(own[0]) == 1 and own[1] == [(own[0][0][0], 1 - own[0][0][1])]:
                found = {key: by for key, by in sides[0].items() if key in sides[1]}
        conditions[node.name] = found
    return {
        node.name: next(iter(conditions[node.name].values()), node)
        for node in graph
        if conditions[node.name] or node.op in OPS
    }
