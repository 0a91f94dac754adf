"""Finds how a graph uses its variables, and rewrites the uses of those that are on the NPU."""

from __future__ import annotations

import collections
import functools
import hashlib
import re
from typing import Any, Container, Iterator

from samebits.routes.adapter.unported import branches, rule
from samebits.routes.adapter.unported.rule import Obstacle
from samebits.tf.graph_defs import Graph, connect, copied, new_node, reach, source, values, waits
from samebits.tf.sessions import VARIABLE_OPS

# Their results never share memory with an input, as those of a Reshape or an Identity may.
_ARITHMETIC = re.compile(
    r"(Batch)?MatMul(V2)?|(Conv[23]D|DepthwiseConv2dNative|FusedBatchNorm)\w*|BiasAdd|L2Loss|"
    r"Add(V2)?|Sub|Mul|RealDiv|Square|Pow"
)


def key_of(variable: Any) -> str:
    """The same for all the nodes that stand for one variable."""
    name = variable.attr["shared_name"].s.decode()
    name = name if name or variable.op == "VarHandleOp" else variable.name
    return f"{variable.op} {variable.attr['container'].s.decode()} {name}"


def for_npu(variable: Any) -> Any:
    """The graph engine knows a variable by the name of its node alone."""
    key = key_of(variable)
    name = re.sub(r"[^\w/]|^[_/]+", "", key.split(" ", 2)[2], flags=re.ASCII) or "Variable"
    node = copied(variable, f"{name}/npu_{hashlib.sha256(key.encode()).hexdigest()[:16]}", ())
    node.attr["shared_name"].s = node.name.encode()
    return node


class Uses:
    """Variables go by their keys here, and nodes by their names."""

    def __init__(self, graph: Graph, obstacles: dict[str, Obstacle]) -> None:
        self.graph, self._obstacles = graph, obstacles
        self.nodes = {key_of(node): node for node in graph if node.op in VARIABLE_OPS}
        # The nodes whose output is the variable itself, or shares its memory.
        self.aliases = {node.name: key_of(node) for node in graph if node.op in VARIABLE_OPS}
        # Those that are given the variable itself, and those that are given only its value.
        self.holders: dict[str, list[Any]] = collections.defaultdict(list)
        self.viewers: dict[str, list[Any]] = collections.defaultdict(list)
        for node in graph:
            keys = [self.aliases.get(source(edge)) for edge in values(node)]
            passes_on = node.op in ("Identity", "RefIdentity")
            for key, slot in zip(keys, graph.inputs(node) if any(keys) else ()):
                if key and not (passes_on and not self._is_enclosed(node)):
                    (self.holders if slot.is_reference else self.viewers)[key].append(node)
            if keys and keys[0] and (passes_on or rule.is_writer(node)) and graph.outputs(node):
                self.aliases[node.name] = keys[0]

    def _is_enclosed(self, node: Any) -> bool:
        return node.name in self._obstacles and self._obstacles[node.name].op in branches.OPS

    def _keeps_view(self, node: Any) -> bool:
        """A loop or a dataset goes on seeing the writes to a reference variable that it takes."""
        return self._is_enclosed(node) or "Dataset" in node.op

    def held_by(self, node: Any) -> list[str | None]:
        """The variables that it is given, with None for any other thing that has a state."""
        edges = zip(values(node), self.graph.inputs(node))
        return [self.aliases.get(source(edge)) for edge, slot in edges if slot.is_reference]

    def asked(self) -> set[str]:
        """Those that the graph may find without a value."""
        ops = {key: {node.op for node in nodes} for key, nodes in self.holders.items()}
        return {key for key in ops if not ops[key].isdisjoint(rule.IS_INITIALIZED)}

    def written(self) -> set[str]:
        harmless = (*rule.READERS, *rule.QUESTIONS)
        return {key for key, by in self.holders.items() if any(n.op not in harmless for n in by)}

    def tied_to_host(self, unset: set[str]) -> Iterator[tuple[str, Obstacle]]:
        """Each variable with a use that is right only on the host. `unset` may have no value."""
        for key in self.nodes:
            for node in self.holders[key] + list(filter(self._keeps_view, self.viewers[key])):
                # An initializer that takes another variable's value first asks if there is one.
                is_initializer = key in unset and node.op.endswith(("Switch", "If"))
                if node.name in self._obstacles and node.op not in rule.QUESTIONS:
                    yield from () if is_initializer else [(key, self._obstacles[node.name])]
                elif node.op not in rule.QUESTIONS and None in self.held_by(node):
                    yield key, Obstacle(node.name, node.op, rule.SHARED)

    def tied_to(self, keys: set[str]) -> dict[str, Obstacle]:
        """The other variables that one op updates together with those, as an optimizer does."""
        found = {}

        def partners(key: str) -> Iterator[str]:
            for node in filter(rule.is_writer, self.holders[key]):
                for other in filter(None, self.held_by(node)):
                    found[other] = Obstacle(node.name, node.op, rule.SHARED)
                    yield other

        return {key: found[key] for key in reach(keys, partners) - keys}

    def values_of(self, key: str) -> list[Any]:
        """The nodes that take the variable's whole value, and do more than pass it on."""

        def copies(name: str) -> list[str]:
            return [node.name for node in self.graph.users(name) if node.op == "Identity"]

        reads = reach((n.name for n in self.holders[key] if n.op == "ReadVariableOp"), copies)
        users = [node for name in sorted(reads) for node in self.graph.users(name)]
        return [node for node in self.viewers[key] + users if node.op != "Identity"]


def rewritten(uses: Uses, on_npu: dict[str, Any], obstacles: Container[str]) -> Graph:
    """Each use of those variables takes the given node itself, in an order that leaves no choice.

    The graph engine would lose a write through any other node.
    """
    graph, added = uses.graph, list(on_npu.values())
    computed = reach((name for name, key in uses.aliases.items() if key in on_npu), graph.after)
    for node in graph:
        keys = [uses.aliases.get(source(edge)) for edge in values(node)]
        if node.op in rule.QUESTIONS and keys[0] in on_npu:
            edges = [uses.nodes[keys[0]].name, f"^{source(node.input[0])}"]
            connect(node, edges + waits(node))
        elif node.op in ("Identity", "RefIdentity") and keys[0] in on_npu:
            node.CopyFrom(new_node(node.name, "NoOp", (f"^{source(e)}" for e in node.input)))
        elif any(key in on_npu for key in keys):
            is_from_host = source(values(node)[-1]) not in computed
            is_on_host = node.name in obstacles or not set(uses.held_by(node)) <= set(on_npu)
            added += _take_directly(uses, node, on_npu, is_on_host)
            target = on_npu.get(keys[0] or "") if node.op in rule.ASSIGNS else None
            if target and is_from_host:
                added.append(shape_check(node.input[1], target, node.name))
                node.input[1] = added[-1].name
    for node in graph:  # A variable's own node does nothing that could be awaited.
        connect(node, [e for e in node.input if e[0] != "^" or not _is_variable(graph, e)])
    used = {source(edge) for node in (*graph, *added) for edge in node.input}
    kept = [node for node in (*graph, *added) if node.op not in VARIABLE_OPS or node.name in used]
    graph = Graph(kept, graph.function)
    return _reads_first(graph, [node.name for node in on_npu.values() if node.name in used])


def shape_check(value: str, variable: Any, scope: str) -> Any:
    """The NPU does not check that a value, such as one from a checkpoint, fits its variable."""
    attributes = {"T": variable.attr["dtype"], "shape": variable.attr["shape"]}
    return new_node(f"{scope}/samebits_shape", "EnsureShape", [value], **attributes)


def moving(variables: list[tuple[Any, Any]]) -> list[Any]:
    """Nodes that give the second of each pair the value of the first."""
    nodes = []
    for old, new in variables:
        dtype, is_resource = old.attr["dtype"], old.op == "VarHandleOp"
        typed = {"dtype" if is_resource else "T": dtype}
        read = "ReadVariableOp" if is_resource else "Identity"
        value = new_node(f"{old.name}/value", read, [old.name], **typed)
        check = shape_check(value.name, new, value.name)
        assign = "AssignVariableOp" if is_resource else "Assign"
        nodes += [old, new, value, check]
        nodes.append(new_node(f"{new.name}/move", assign, [new.name, check.name], **typed))
    return nodes


def _is_variable(graph: Graph, edge: str) -> bool:
    node = graph.nodes.get(source(edge))
    return node is not None and node.op in VARIABLE_OPS and not node.input


def _take_directly(uses: Uses, node: Any, on_npu: dict[str, Any], is_on_host: bool) -> list[Any]:
    """Returns the nodes that this adds."""
    edges, added = list(node.input), []
    earlier = [f"^{source(edge)}" for edge in node.input]
    for index, edge in enumerate(values(node)):
        key = uses.aliases.get(source(edge), "")
        if key not in on_npu:
            continue
        edges[index] = on_npu[key].name
        edges.append(f"^{source(edge)}")
        if is_on_host:
            # On the CPU such a value shares the variable's memory, and so shows each write up to
            # its use. For a fetch, that is the end of the run.
            writers = filter(rule.is_writer, uses.holders[key] if node.op == "_Retval" else ())
            inputs = [edges[index], *earlier, *(f"^{writer.name}" for writer in writers)]
            edges[index] = f"samebits/value/{node.name.strip('_')}/{index}"
            added.append(new_node(edges[index], "Identity", inputs, T=on_npu[key].attr["dtype"]))
    connect(node, edges)
    return added


def _reads_first(graph: Graph, variables: list[str]) -> Graph:
    """The CPU's ReadVariableOp keeps the old value for its users, and the graph engine's does not.
    So writes wait for those users, or where they cannot, for a copy."""
    writers = {
        name: [n for n in graph.users(name) if _writes(graph, n, name)] for name in variables
    }
    descendants = functools.lru_cache(maxsize=None)(lambda name: reach([name], graph.after))
    # A node that follows no write can be awaited by any write, without making a cycle.
    late = reach((node.name for nodes in writers.values() for node in nodes), graph.after)
    added = []
    awaited: dict[str, list[str]] = collections.defaultdict(list)
    for name in variables:
        for read in (node for node in graph.users(name) if not _writes(graph, node, name)):
            pending = [w.name for w in writers[name] if read.name not in descendants(w.name)]
            first = [read]
            if read.op == "ReadVariableOp" and pending:
                first = [
                    user
                    for user in graph.users(read.name)
                    if not (rule.is_writer(user) and descendants(user.name).issuperset(pending))
                ]
                if any(n.name in late or not _ARITHMETIC.fullmatch(n.op) for n in first):
                    first = [read]
                    added += _copy(read)
            for writer in pending:
                awaited[writer] += [f"^{node.name}" for node in first if node.name not in late]
    # On the CPU a check that fails ends the step long before its updates.
    checks = [f"^{name}" for name in _checks(graph) if name not in late]
    for writer in (node for nodes in writers.values() for node in nodes):
        awaited[writer.name] += checks
    for name, edges in awaited.items():
        connect(graph.nodes[name], [*graph.nodes[name].input, *edges])
    return Graph([*graph, *added], graph.function)


def _checks(graph: Graph) -> list[str]:
    """Those that always run. One inside a cond is awaited where the cond ends."""
    enclosed = branches.enclosed(graph)
    checks = [n.name for n in graph if any(one.op in rule.CHECKS for one in graph.within(n))]
    reached = reach(checks, lambda name: graph.after(name) if name in enclosed else ())
    return sorted(n for n in reached - set(enclosed) if graph.nodes[n].op != "_Retval")


def _writes(graph: Graph, node: Any, variable: str) -> bool:
    slots = zip(node.input, graph.inputs(node)) if rule.is_writer(node) else ()
    return any(edge == variable and slot.is_reference for edge, slot in slots)


def _copy(read: Any) -> list[Any]:
    """Negating twice changes no bit, and unlike an Identity is not optimized away."""
    dtype, inner = read.attr["dtype"], copied(read, f"{read.name}/samebits_read", read.input)
    negated = new_node(f"{read.name}/samebits_negated", "Neg", [inner.name], T=dtype)
    read.CopyFrom(new_node(read.name, "Neg", [negated.name], T=dtype))
    return [inner, negated]
