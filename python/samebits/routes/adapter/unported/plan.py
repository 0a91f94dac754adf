"""Decides where each node and each variable of one run goes. It changes nothing."""

from __future__ import annotations

import re
from typing import Any, Container, Iterator, Mapping, NamedTuple

from samebits.routes.adapter.unported import branches, parts, rule, variables
from samebits.routes.adapter.unported.parts import Part, computes
from samebits.routes.adapter.unported.rule import Obstacle
from samebits.routes.adapter.unported.variables import Uses, key_of
from samebits.tf import installed
from samebits.tf.graph_defs import Graph, reach, source, values
from samebits.tf.sessions import VARIABLE_OPS

_GATHERS = ("Gather", "GatherV2", "GatherNd", "ResourceGather", "ResourceGatherNd", "Shape")
# Their results are as large as any input.
_AS_LARGE = {"ReadVariableOp", "Identity", "Cast", "Reshape", "Squeeze", "ExpandDims", "Transpose"}
_AS_LARGE |= {"ConcatV2", "Pack", "Neg", "Abs", "Square", "Add", "AddV2", "Sub", "Mul", "RealDiv"}
_AS_LARGE |= {"Pad", "PadV2", "Tile", "Split", "SplitV", "Unpack", "Maximum", "Minimum"}


class Crossing(NamedTuple):
    """A variable whose whole value or update goes from one side to the other in each run."""

    variable: Any
    user: Any


class Plan(NamedTuple):
    """Variables go by their keys."""

    host: Graph
    parts: list[Part]
    variables: dict[str, Any]  # their nodes on the host
    on_npu: dict[str, Any]  # and on the NPU
    pinned: dict[str, Obstacle | None]  # from now on, and the cause if it is not another variable
    written: set[str]
    cuts: list[Obstacle]  # those between two parts
    crossings: list[Crossing]


def make(
    graph: Graph,
    flags: dict[str, bool],
    supported: Container[str],
    on_npu: Mapping[str, Any],
    pinned: set[str],
    may_move: bool,
) -> Plan:
    """`flags` has the values of boolean feeds. `on_npu` and `pinned` say where variables are."""
    for node in (node for node in graph if node.op in rule.IS_INITIALIZED):
        asked = graph.nodes[source(node.input[0])]
        if asked.op in VARIABLE_OPS and key_of(asked) in on_npu:
            flags = {**flags, node.name: True}
    graph = branches.decided(graph, flags)
    obstacles = rule.obstacles(graph, supported)
    uses = Uses(graph, obstacles)
    pins, going = _homes(uses, obstacles, set(on_npu), pinned, may_move)
    homes = {key: on_npu.get(key) or variables.for_npu(uses.nodes[key]) for key in going}
    written = uses.written()

    graph = variables.rewritten(uses, homes, obstacles)
    names = {node.name for node in homes.values()} & set(graph.nodes)
    obstacles = rule.obstacles(graph, supported)
    groups = parts.stages(graph, _members(Uses(graph, obstacles), obstacles, names), names)
    between = reach(groups[0], graph.after) & reach(groups[-1], graph.before) if groups else ()
    cuts = [obstacles[name] for name in graph.nodes if name in between and name in obstacles]
    cuts = [cut for cut in cuts if cut.op != "Const"]
    crossings = list(_crossings(graph, groups, names))
    host, pieces = parts.cut(graph, groups, names)
    return Plan(host, pieces, uses.nodes, homes, pins, written, cuts, crossings)


def moving(up: list[tuple[Any, Any]], down: list[tuple[Any, Any]]) -> tuple[Graph, list[Part]]:
    """Copies variables to the NPU, and others back. Each is a pair of its nodes: host, NPU."""
    graph = Graph(variables.moving(up + [pair[::-1] for pair in down]), lambda name: None)
    names = {on_npu.name for _, on_npu in up + down}
    members = {user for name in names for user in graph.after(name)}
    return parts.cut(graph, [members], names)


def _homes(
    uses: Uses, obstacles: Container[str], on_npu: set[str], pinned: set[str], may_move: bool
) -> tuple[dict[str, Obstacle | None], set[str]]:
    """The variables that must stay on the host from now on, and those that the NPU has or gets."""
    unset = uses.asked() - on_npu
    pins: dict[str, Obstacle | None] = dict(uses.tied_to_host(unset))
    for node in uses.graph:
        if node.op in VARIABLE_OPS and not rule.may_move(node):
            unfit = Obstacle(node.name, node.op, rule.UNFIT)
            pins[key_of(node)] = None if rule.has_shape(node) else unfit
    pins.update(dict.fromkeys(uses.tied_to({*pins, *pinned.intersection(uses.nodes)})))
    free = set(uses.nodes) - pinned - set(pins)
    # To initialize, save or fetch a variable is no reason to move it.
    users = (node for key in free - unset for node in uses.holders[key] + uses.values_of(key))
    is_needed = any(computes(node) and node.name not in obstacles for node in users)
    # Nor is a metric or a last layer, if most of the model stays.
    kept = (key for key in set(uses.nodes) - free if _whole_users(uses, key))
    kept = (key for key in kept if rule.is_float(uses.nodes[key]))
    sizes = [sum(rule.size(uses.nodes[key]) for key in keys) for keys in (free, kept)]
    is_needed &= sizes[0] >= sizes[1]
    staying = free & unset if may_move and is_needed else free - on_npu
    tied = uses.tied_to(staying)
    pins.update((key, tied[key]) for key in on_npu.intersection(tied))
    return {key: pins[key] for key in set(pins) - pinned}, free - staying - set(tied)


def _members(uses: Uses, obstacles: Container[str], on_npu: set[str]) -> set[str]:
    """The nodes that go to the NPU, given the names of the variables there."""
    graph = uses.graph
    at_home = [key for key, node in uses.nodes.items() if node.name not in on_npu]
    host = {name for name in graph.nodes if name in obstacles}
    host |= {name for name, key in uses.aliases.items() if key in at_home}
    # Looking up some rows of a variable on the host saves sending all of it.
    whole, has_lookups, has_weights = set(), False, False
    for key in at_home:
        users = uses.holders[key] + uses.values_of(key)
        lookups = {node.name for node in users if node.op in _GATHERS}
        others = _whole_users(uses, key)
        host |= lookups | {node.name for node in uses.holders[key]}
        whole |= others
        has_lookups |= bool(lookups)
        has_weights |= bool(others) and rule.is_float(uses.nodes[key])
    # Each part has its own copy of a constant.
    safe = {node.name for node in graph if node.input and node.name not in host}

    if on_npu:
        anchors = {user for name in on_npu for user in graph.after(name)}
        members = reach(anchors, graph.after) & safe
        # What leads up to these goes along, unless the host needs it too or has its variables.
        others = safe - members
        needed = (name for name in host if graph.nodes[name].op != "_Retval")
        staying = reach(needed, lambda name: others.intersection(graph.before(name)))
        staying |= reach(whole & others, lambda name: others.intersection(graph.after(name)))
        members |= others - staying
    elif has_weights or not (has_lookups or any(node.op == "_Retval" for node in graph)):
        return set()
    else:
        members = safe
        anchors = {name for name in safe if computes(graph.nodes[name])}
    # What follows the host's last work on the NPU's results is not worth another part.
    late = reach(reach(anchors, graph.after) - members, graph.after)
    return members - (late - reach(anchors, graph.before))


def _whole_users(uses: Uses, key: str) -> set[str]:
    blocks = [node for node in uses.holders[key] if not rule.uses_variables(node)]
    users = uses.values_of(key) + [node for node in blocks if node.op not in rule.QUESTIONS]
    return {node.name for node in users if node.op not in _GATHERS}


def _is_as_large(graph: Graph, node: Any) -> bool:
    if node.op != "StridedSlice":
        return node.op in _AS_LARGE
    # As in w[None, :, ...], each entry has no bounds, adds an axis or stands for the rest.
    masks = {name: value.i for name, value in node.attr.items()}
    whole = masks.get("begin_mask", 0) & masks.get("end_mask", 0)
    whole |= masks.get("new_axis_mask", 0) | masks.get("ellipsis_mask", 0)
    strides = graph.nodes[source(node.input[3])]
    if strides.op != "Const":
        return False
    steps = installed.tensorflow().make_ndarray(strides.attr["value"].tensor)
    return all(whole >> index & 1 and abs(step) == 1 for index, step in enumerate(steps))


def _crossings(graph: Graph, groups: list[set[str]], on_npu: set[str]) -> Iterator[Crossing]:
    place = {name: index for index, group in enumerate(groups) for name in group}

    def as_large(name: str) -> list[str]:
        return [node.name for node in graph.users(name) if _is_as_large(graph, node)]

    for variable in (node for node in graph if node.op in VARIABLE_OPS):
        for name in reach([variable.name], as_large) - on_npu:
            is_read_again = parts.is_read(graph.nodes[name], on_npu)
            for user in graph.users(name):
                is_free = is_read_again and user.name in place
                if place.get(name) != place.get(user.name) and not is_free:
                    yield Crossing(variable, user)
        for user in graph.users(variable.name) if variable.name in on_npu else ():
            is_dense = rule.is_writer(user) and not re.search("Sparse|Scatter", user.op)
            given = {source(edge) for edge in values(user)} - on_npu
            given = {name for name in given if graph.nodes[name].op != "Const"}
            if is_dense and user.input[0] == variable.name and given and given.isdisjoint(place):
                yield Crossing(variable, user)
