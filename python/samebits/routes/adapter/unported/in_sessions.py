"""Runs each graph of a Session by its plan. tf_ops/unported.cc lets us replace the graph."""

from __future__ import annotations

import functools
from typing import Any, Container

from samebits.routes.adapter.node_log import NodeLog
from samebits.routes.adapter.unported.homes import Built, Homes, Planner, stop
from samebits.routes.adapter.unported.parts import Part
from samebits.routes.adapter.unported.plan import Plan
from samebits.tf import graph_pass, installed, lines, sessions
from samebits.tf.graph_defs import Graph, connect, copied, new_node, values


class Supervisor(sessions.Supervisor):
    def __init__(self, supported: Container[str], log: NodeLog) -> None:
        self._homes = Homes(supported, log)

    def run(self, session: Any, options: Any, feeds: list[Any], metadata: Any) -> Any:
        has_handle = any(one.dtype.names == ("resource",) for one in feeds)
        if has_handle and not installed.facts().callables_take_session_handles:
            stop(
                f"The run at {lines.named(None, '')} feeds a session handle, which this TensorFlow "
                "takes only in a run that samebits cannot plan. Feed handle.eval() in its place."
            )
        # Each value of the flags has its own graph, without the branches that it does not take.
        flags = {i: bool(one) for i, one in enumerate(feeds) if one.dtype == bool and not one.shape}

        def build(planner: Planner) -> Built:
            plans: list[Plan] = []

            def replace(graph: Graph) -> list[Any]:
                fed = {node.attr["index"].i: node.name for node in graph if node.op == "_Arg"}
                plans.append(planner(graph, {fed[i]: flags[i] for i in flags if i in fed}))
                return _joined(plans[0].host, plans[0].parts)

            call = sessions.build(session, options, replace)
            return Built(plans[0], call, functools.partial(lines.named, session.graph))

        def run_once(host: Graph, parts: list[Part]) -> None:
            sessions.build(session, None, lambda graph: _joined(host, parts))(session, [], None)

        key = options.SerializeToString(), tuple(flags.items())
        with self._homes.running(key, build, run_once) as call:
            return call(session, feeds, metadata)

    def before_partial_run(self) -> None:
        stop(
            f"partial_run at {lines.named(None, '')} needs a graph that can pause, and the NPU "
            "runs a graph in one piece. Use Session.run."
        )


def _joined(host: Graph, parts: list[Part]) -> list[Any]:
    """The host's nodes, with the adapter's own node for each part."""
    nodes = {node.name: copied(node, node.name, node.input) for node in host}
    # The NPU's ops take no lock on a variable, so only one part runs at a time.
    added = [new_node("samebits_mutex", "MutexV2", shared_name={"s": b"samebits"})] if parts else []
    for part in parts:
        handed = graph_pass.hand_over(list(part.graph))
        left = [node for node in handed if node.op not in ("_Arg", "_Retval", "Const")]
        if [node.op for node in left] != ["GeOp"]:
            stray = next((node for node in left if node.op != "GeOp"), left[0])
            stop(
                f"The adapter did not take {stray.op} at {lines.named(None, '')}, though CANN "
                "lists it. Run `samebits doctor`, or set SAMEBITS_BACKEND=sim to use the host."
            )
        lock = new_node(f"{part.name}/lock", "MutexLock", [added[0].name, *nodes[part.name].input])
        added += [lock, connect(left[0], [*left[0].input, f"^{lock.name}"])]
        nodes[part.name] = new_node(part.name, "ConsumeMutexLock", [lock.name, f"^{left[0].name}"])
        for node in handed:
            if node.op == "Const":
                added.append(node)
            elif node.op == "_Retval":
                connect(nodes[node.name], [*values(node), *nodes[node.name].input])
    return [*nodes.values(), *added]
