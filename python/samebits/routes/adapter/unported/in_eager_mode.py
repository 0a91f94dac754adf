"""Runs each tf.function by its plan, and each eager op on the side where its variables are.

The program holds only the host's handles. Its tensors and iterators never see npu_device.
"""

from __future__ import annotations

import functools
import itertools
import os
import re
import threading
from typing import Any, Callable, Container, List, Sequence

from samebits.routes.adapter.node_log import NodeLog
from samebits.routes.adapter.unported import branches, plan, rule
from samebits.routes.adapter.unported.homes import Built, Homes, Planner
from samebits.routes.adapter.unported.parts import Part
from samebits.routes.adapter.unported.variables import key_of
from samebits.tf import eager, graph_defs, installed, lines, xla
from samebits.tf.graph_defs import Graph, copied, new_node, port, source, values

Step = Callable[[Sequence[Any]], List[Any]]
_ONLY_IN_A_GRAPH = (*branches.OPS, "VarHandleOp", "Collective")


class Supervisor:
    def __init__(
        self, supported: Container[str], log: NodeLog, open_device: Callable[[], str | None]
    ) -> None:
        """`open_device` gives the name of npu_device, or None if that is not ours to open."""
        self._homes, self._log, self._open_device = Homes(supported, log), log, open_device
        self._device: str | None = None
        self._stays_on_host = False
        self._numbers = itertools.count()
        self._variables: dict[int, Any] = {}  # a node for each handle of the program, by its id
        self._handles: dict[str, Any] = {}  # on both sides, by the names of such nodes
        self._in_steps: set[str] = set()  # the functions that have run node by node
        # The NPU's ops take no lock on a variable, so only one part runs at a time.
        self._npu = threading.RLock()
        self._copiers: dict[frozenset[str], Step] = {}
        os.register_at_fork(
            before=self._copy_for_child,
            after_in_parent=self._homes.lock.release,
            after_in_child=lambda: setattr(self, "_stays_on_host", True),
        )

    def _copy_for_child(self) -> None:
        """A forked child cannot reach the NPU, so it gets each variable's value on the host."""
        self._homes.lock.acquire()
        on_npu = {} if self._stays_on_host else self._homes.on_npu
        nodes = {key_of(one): one for one in list(self._variables.values())}
        keys = frozenset(nodes.keys() & on_npu.keys())
        if keys:
            if keys not in self._copiers:
                pairs = [(nodes[key], on_npu[key]) for key in sorted(keys)]
                self._copiers[keys] = self._steps("", *plan.moving([], pairs))
            self._copiers[keys]([])

    def execute(self, call: eager.Call) -> Any:
        call = call._replace(op=xla.in_place_of(call.op))
        function = eager.function(call.op)
        if function and not (self._device or self._stays_on_host):
            with self._homes.lock:
                self._device = self._device or self._open_device()
                self._stays_on_host = self._device is None
        if self._stays_on_host:
            if "NPU" not in call.device and _trains(call.op):
                self._log.note_training(on_npu=False)
            return call.run()
        variables = [self._variables.get(id(one)) for one in call.inputs]
        keys = {key_of(node) for node in variables if node}
        if not keys and "NPU" in call.device:
            return call.run()  # The program, or a check, has chosen the NPU itself.
        if call.op == "VarHandleOp":
            return self._make_variable(call)
        if call.op == "DestroyResourceOp" and keys:
            # A destructor calls this at any time, so it must not wait for a lock.
            del self._handles[self._variables.pop(id(call.inputs[0])).name]
            return call.run()
        if function is None:
            if keys and rule.is_update(call) and keys.isdisjoint(self._homes.on_npu):
                self._log.note_training(on_npu=False)
            if keys <= self._homes.pinned:
                return call.run()
            with self._homes.lock:
                is_plain = rule.uses_variables(call) or call.op in rule.QUESTIONS
                if is_plain and keys.isdisjoint(self._homes.on_npu):
                    return call.run()
        node = call.node()
        key = node.SerializeToString(deterministic=True), tuple(v and v.name for v in variables)
        build = functools.partial(self._build, call, node, variables)
        with self._homes.running(key, build, lambda *move: self._steps("", *move)([])) as steps:
            return steps(call.inputs) or None if steps else call.run()

    def _make_variable(self, call: eager.Call) -> Any:
        (handle,) = call.run()
        node = call.node()
        if eager.is_anonymous(node):  # Any other may have a second handle, and stays on the host.
            name = re.sub(r"[^\w/]|^[_/]+", "", call.name or "", flags=re.ASCII).rstrip("/")
            node.name = f"{name or 'Variable'}/variable_{next(self._numbers)}"
            node.attr["shared_name"].s = node.name.encode()
            self._variables[id(handle)], self._handles[node.name] = node, handle
        return [handle]

    def _build(self, call: eager.Call, node: Any, variables: list[Any], planner: Planner) -> Built:
        made = planner(_with_variables(_graph_of(call, node), variables), {})
        # A seeded op must go on with its sequence, which is kept by the function that runs it.
        may_change = not self._homes.pinned.union(made.pinned).issuperset(made.variables)
        draws = any(rule.is_seeded(one) for outer in made.host for one in made.host.within(outer))
        steps = None
        if made.parts or (draws and (may_change or call.op in self._in_steps)):
            self._in_steps.add(call.op)
            steps = self._steps(call.op, made.host, made.parts)
        return Built(made, steps, functools.partial(lines.named, eager.graph_of(call.op)))

    def _steps(self, owner: str, host: Graph, parts: list[Part]) -> Step:
        """Runs the host's nodes one by one, and each part in its place."""
        by_name = {part.name: part for part in parts}
        steps: list[tuple[list[str], Step, list[str]]] = []
        for node in host:
            outputs = [f"{node.name}:{index}" for index in range(len(host.outputs(node)))]
            if node.name in by_name:
                part = by_name[node.name]
                inputs, outputs = ([n.name for n in part.named(op)] for op in ("_Arg", "_Retval"))
                steps.append((inputs, self._on_npu(part), outputs))
            elif node.op == "VarHandleOp":
                steps.append(([], functools.partial(self._handle, node.name), outputs))
            elif node.op == "Identity":
                steps += [(values(node), list, outputs)] if values(node) else []
            elif node.op not in ("_Arg", "_Retval", "NoOp"):
                steps.append((values(node), _on_host(owner, host, node), outputs))
        arguments = {node.name: node.attr["index"].i for node in host if node.op == "_Arg"}
        results = {node.attr["index"].i: node.input[0] for node in host if node.op == "_Retval"}

        def run(inputs: Sequence[Any]) -> list[Any]:
            known = {(name, 0): inputs[index] for name, index in arguments.items()}
            for taken, step, given in steps:
                found = step([known[source(edge), port(edge)] for edge in taken])
                known.update(((source(edge), port(edge)), one) for edge, one in zip(given, found))
            edges = [results[index] for index in range(len(results))]
            # A gradient tape tells tensors apart by their identity, so each result is a new one.
            return [eager.identity(known[source(edge), port(edge)]) for edge in edges]

        return run

    def _handle(self, name: str, inputs: Sequence[Any]) -> list[Any]:
        return [self._handles[name]]

    def _on_npu(self, part: Part) -> Step:
        """Compiled for the first shapes, and again with those dimensions unknown that change."""
        tf, variables = installed.tensorflow(), part.named("VarHandleOp")
        for node in (node for node in variables if node.name not in self._handles):
            self._handles[node.name] = eager.new_handle(node, self._device)
        handles = [self._handles[node.name] for node in variables]
        arguments = [node.name for node in part.named("_Arg") + variables]
        results = [node.input[0] for node in part.named("_Retval")]
        function = graph_defs.as_function(part.graph, arguments, results)
        shapes: list[Any] = []
        step: Step | None = None

        def run(inputs: Sequence[Any]) -> list[Any]:
            nonlocal shapes, step
            with self._npu:
                pairs = list(zip(shapes or (one.shape for one in inputs), inputs))
                if not step or not all(old.is_compatible_with(one.shape) for old, one in pairs):
                    shapes = [old.most_specific_compatible_shape(one.shape) for old, one in pairs]
                    for index, shape in enumerate(map(tf.TensorShape.as_proto, shapes)):
                        declared = function.arg_attr[index].attr["_output_shapes"]
                        declared.CopyFrom(tf.compat.v1.AttrValue(list={"shape": [shape]}))
                    step = eager.callable_for(function, "", self._device)
                return step([*inputs, *handles])

        return run


@functools.lru_cache(maxsize=1024)
def _trains(op: str) -> bool:
    return any(map(rule.is_training, Graph((), eager.function).within(new_node("", op))))


def _argument(index: int, dtype: dict[str, int]) -> Any:
    return new_node(f"samebits_argument_{index}", "_Arg", T=dtype, index={"i": index})


def _graph_of(call: eager.Call, node: Any) -> Graph:
    """That of the function. An op, or a function that cannot run node by node, is one node."""
    function = eager.function(call.op)
    if function and not rule.is_compiled(function):
        graph = eager.optimized(call)
        if not any(one.op.startswith(_ONLY_IN_A_GRAPH) for one in graph):
            return graph
    types = [{"type": tensor.dtype.as_datatype_enum} for tensor in call.inputs]
    nodes = [_argument(index, dtype) for index, dtype in enumerate(types)]
    nodes.append(copied(node, "samebits_call", [one.name for one in nodes]))
    graph = Graph(nodes, eager.function)
    for index in range(len(graph.outputs(node))):
        edge, name = f"samebits_call:{index}", f"samebits_result_{index}"
        nodes.append(new_node(name, "_Retval", [edge], T=graph.type_of(edge), index={"i": index}))
    return Graph(nodes, eager.function)


def _with_variables(graph: Graph, variables: list[Any]) -> Graph:
    """`variables` has a node for each argument that is the handle of one, and else None."""
    nodes = {one.name: copied(one, one.name, ()) for one in variables if one}
    for node in graph:
        variable = variables[node.attr["index"].i] if node.op == "_Arg" else None
        if variable:
            node = new_node(node.name, "Identity", [variable.name], T=node.attr["T"])
        nodes[node.name] = node
    return Graph(nodes.values(), graph.function)


def _on_host(owner: str, host: Graph, node: Any) -> Step:
    arguments = [_argument(index, host.type_of(edge)) for index, edge in enumerate(values(node))]
    names = [argument.name for argument in arguments]
    graph = Graph([*arguments, copied(node, node.name, names)], host.function)
    results = [f"{node.name}:{index}" for index in range(len(host.outputs(node)))]
    return eager.callable_for(graph_defs.as_function(graph, names, results), owner, None)
