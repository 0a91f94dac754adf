"""A graph as the adapter has split it between the host and the NPU.

tf_ops/host_watch.cc lists it. The adapter moves the nodes that it takes into the function of a node
of its own, and leaves the rest on the host.
"""

from __future__ import annotations

import collections
from typing import Callable, Collection, Container, Iterable, NamedTuple

ADAPTER_OPS = ("GeOp", "DPOP", "NpuCall")
# These ops only bring values in or out, so they never keep a neighbour from the NPU.
_PLUMBING = ("_Arg", "_Retval", "_Send", "_Recv", "Const", "Placeholder")
# These ops pass a variable on into a cond or a while_loop.
_PASSERS = ("Switch", "RefSwitch", "Enter", "RefEnter")


class Node(NamedTuple):
    owner: str  # its own name, or that of the node whose function holds it
    name: str
    op: str
    inputs: list[str]  # the names of the nodes whose outputs it takes
    waits_for: list[str]  # the names of its control inputs
    passes_handle: bool  # whether it takes or gives the handle of a resource, such as a variable
    is_marked: bool  # to stay on the host
    is_in_kept_run: bool  # one that samebits keeps on the host as a whole


def _node(entry: str) -> Node:
    owner, name, op, *words = entry.split(" ")
    inputs = [word.partition(":")[0] for word in words if word[0] not in "^!"]
    waits_for = [word[1:] for word in words if word[0] == "^"]
    passes_handle, is_marked, is_kept = (flag in words for flag in ("!handle", "!marked", "!whole"))
    return Node(owner, name, op, inputs, waits_for, passes_handle, is_marked, is_kept)


class SplitGraph:
    def __init__(self, listing: str) -> None:
        self.nodes = [_node(entry) for entry in listing.split(";")[:-1]]
        # An owner comes before the nodes of its function, one of which may have the same name.
        self._outer = {node.owner: node for node in reversed(self.nodes)}
        self._takers: dict[str, list[Node]] = collections.defaultdict(list)
        self._followers: dict[str, list[str]] = collections.defaultdict(list)
        for node in self.nodes:
            for name in node.inputs:
                self._takers[name].append(node)
        for node in self._outer.values():
            for name in self._before(node.name):
                self._followers[name].append(node.name)

    def is_on_npu(self, node: Node) -> bool:
        return self._outer[node.owner].op in ADAPTER_OPS

    def takers(self, node: Node) -> list[Node]:
        """The nodes that take an output of this one."""
        return self._takers[node.name]

    def takers_in_loops(self, node: Node) -> list[Node]:
        """Those inside TensorFlow 1's while_loop that take the node's output."""

        def passers(name: str) -> list[str]:
            return [taker.name for taker in self._takers[name] if taker.op in _PASSERS]

        def takers_from(names: Iterable[str]) -> list[Node]:
            return [taker for name in _reach(names, passers) for taker in self._takers[name]]

        entries = [taker.name for taker in takers_from([node.name]) if "Enter" in taker.op]
        return [taker for taker in takers_from(entries) if taker.op not in _PASSERS]

    def why_on_host(self, node: Node, supported: Collection[str]) -> str | None:
        """The reason for a node that is not on the NPU, or None if this graph shows none."""
        owner = self._outer[node.owner]
        ops = {other.op for other in self._outer.values()}
        if "Dataset" in owner.op or "Iterator" in owner.op:
            return "a tf.data pipeline runs on the host"
        if owner.is_in_kept_run:
            return "its run changes a variable inside TensorFlow 1's while_loop"
        if owner.is_marked:
            return "the program asks for that, as with without_npu_compile_scope"
        if "MakeIterator" in ops:
            return "a run that initializes an iterator stays on the host as a whole"
        if not supported:
            return None
        blocked = self._blocked(supported)
        if owner.name in blocked and owner is not node:
            return f"CANN lacks {blocked[owner.name]}, which is in the same function"
        cuts = sorted({blocked[name] for name in self._cuts(owner.name, blocked)})
        if not cuts:
            return None
        return (
            f"{' and '.join(cuts)} cannot go to the NPU, and so cuts the graph into parts. "
            "A Session takes only the largest, unless mix_compile_mode is on"
        )

    def _blocked(self, supported: Container[str]) -> dict[str, str]:
        """The nodes that the adapter cannot take, each with the op that is to blame."""
        return {
            node.owner: node.op
            for node in self.nodes
            if not self.is_on_npu(node)
            and node.op not in _PLUMBING
            and not node.op.startswith("Samebits")
            and (node.is_marked or node.op not in supported)
        }

    def _cuts(self, start: str, blocked: Container[str]) -> set[str]:
        """The blocked nodes on a path between the NPU's part and the part that holds `start`."""
        on_npu = {name for name, node in self._outer.items() if node.op in ADAPTER_OPS}

        def neighbours(name: str) -> list[str]:
            near = self._before(name) + self._after(name)
            near = [other for other in near if self._outer[other].op not in _PLUMBING]
            return [other for other in near if other not in blocked and other not in on_npu]

        part = _reach([start], neighbours)
        between = _reach(part, self._after) & _reach(on_npu, self._before)
        between |= _reach(part, self._before) & _reach(on_npu, self._after)
        return {name for name in between if name in blocked}

    def _before(self, name: str) -> list[str]:
        node = self._outer[name]
        return [other for other in node.inputs + node.waits_for if other in self._outer]

    def _after(self, name: str) -> list[str]:
        return self._followers[name]


def _reach(starts: Iterable[str], steps: Callable[[str], Iterable[str]]) -> set[str]:
    reached, pending = set(starts), list(starts)
    while pending:
        for name in steps(pending.pop()):
            if name not in reached:
                reached.add(name)
                pending.append(name)
    return reached
