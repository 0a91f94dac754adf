"""Inside an audited program: puts each source of NaNs (tf_ops/trail.h) in the user's terms."""

from __future__ import annotations

import re
from typing import Any, Dict

from samebits.tf import constants, lines, rewrites
from samebits.tools.audit import parts

Described = Dict[str, Any]  # an Origin, as an audit's JSON has it
# The ops that bring a value in, by the start of their names.
_BRINGERS = {
    "Placeholder": parts.ARGUMENT,
    "Const": parts.CONSTANT,
    "Variable": parts.VARIABLE,
    "ReadVariableOp": parts.VARIABLE,
    "ResourceGather": parts.VARIABLE,
}
_sources: dict[int, list[Described]] = {}  # by number, for as long as a tensor's trail has them


def described(place: lines.Place) -> Described:
    source = {"file": place.file, "line": place.line} if place.file else None
    where = {"source": source, "code": place.code(), "layer": place.layer}
    return {**where, "gradient_of": place.gradient_of}


def add_source(number: int, op: str, node: str, detail: Any, eager: lines.EagerCall | None) -> None:
    """A kernel has `made` or `given` it, had it from a `dataset`, or found it in an `input`."""
    seen, index, is_nan, is_overflow, inputs = detail
    if eager:
        # Recent TensorFlows run an eager op as a function, whose arguments are its inputs.
        is_an_input = seen == "input" or op == "_Arg"
        op = eager.op
        how = parts.INPUT if is_an_input else parts.MADE if seen == "made" else _how_given(op)
        found = [(op, op, how, eager.place)]
    else:
        found = _in_a_graph(seen, index, is_nan, op, node, inputs)
    if seen == "dataset":
        found = [(name, op, parts.DATASET, place) for name, op, _, place in found]
    _sources[number] = [_origin(*one, is_overflow=is_overflow) for one in found]


def forget_source(number: int) -> None:
    _sources.pop(number, None)


def of_trail(detail: Any) -> Described | None:
    """Sources at one place count as one, as do those of a node in several steps."""
    numbers, has_more = detail
    known = [one for number in numbers for one in _sources.get(number, ())]
    has_more = has_more or not _sources.keys() >= set(numbers)
    places: dict[tuple[str, str, str], Described] = {}
    for one in known:
        what, where = one["gradient_of"] or one["op"], str(one["source"] or one["name"])
        places.setdefault((what, where, one["how"]), one)
    if not known or (len(places) == 1 and not has_more):
        return known[0] if known else None
    is_overflow = all(one["is_overflow"] for one in known)
    return {
        **known[0],
        "how": parts.ONE_OF,
        "made_it": False,
        "is_overflow": is_overflow,
        "one_of": list(places.values()),
        "has_more": has_more,
    }


def of_first_input(op: Any) -> Described:
    feeder = op.inputs[0].op
    return _origin(feeder.name, feeder.type, "", lines.of_node(feeder))


def _origin(name: str, op: str, how: str, place: lines.Place, **more: bool) -> Described:
    made_it = how not in ("", parts.LOST)
    return {"name": name, "op": op, **described(place), "how": how, "made_it": made_it, **more}


def _how_given(op: str) -> str:
    return next((how for start, how in _BRINGERS.items() if op.startswith(start)), parts.LOST)


def _how_it_is_known(node: Any) -> str:
    if constants.has_finite_inputs(node):
        return parts.MADE
    # As in where(is_finite(x), y, nan), where the NaN only stands for what was wrong with x.
    users = (user for tensor in node.outputs for user in tensor.consumers())
    tests = {user.inputs[0].op.type for user in users if user.type.startswith("Select")}
    return parts.LOST if tests & {"IsFinite", "IsInf", "IsNan"} else _how_given(node.type)


def _in_a_graph(
    seen: str, index: int, is_nan: bool, op: str, name: str, inputs: list[str]
) -> list[tuple[str, str, str, lines.Place]]:
    is_composed = name.endswith(rewrites.COMPOSITION) and seen == "made" and index
    if name.endswith(rewrites.RECIPROCAL) and not is_nan:  # The divisor has a zero.
        seen, op = "made", "RealDiv"
    fed = re.fullmatch(r"_arg_(.*)_\d+_\d+", name)
    name = fed.group(1) if fed else rewrites.original_name(name)
    node = lines.running_node(name)
    if is_composed:
        name, node = op, rewrites.in_a_chain(node, op, index)
    elif seen == "input" and node:
        node = rewrites.past_identities(node)
    if node is None:
        is_an_argument = op == "_Arg" and lines.is_passed_by_python(name)
        how = parts.MADE if seen == "made" else parts.ARGUMENT if is_an_argument else _how_given(op)
        # A constant that the program did not make is one that Grappler has computed.
        how = parts.LOST if seen == "input" or how == parts.CONSTANT else how
        # It names a new node after the one that it replaces.
        replaced = lines.running_node(name.rpartition("/")[0]) if "/" in name else None
        if replaced is None or "Call" in replaced.type:
            return [(name, op, how, lines.Place())]
        return [(replaced.name, replaced.type, how, lines.of_source(replaced))]
    if seen == "made":
        feeders = {lines.running_node(rewrites.original_name(one)) for one in inputs}
        found = [(one, parts.MADE) for one in rewrites.makers(op, node, is_nan, feeders)]
    elif fed:
        found = [(node, parts.FEED)]
    elif lines.is_captured(node):
        found = [(node, parts.CONSTANT)]
    elif _how_given(node.type) == parts.ARGUMENT and not lines.is_running(node.graph):
        found = [(node, parts.LOST)]  # An op has passed it, as a loop over a dataset does.
    elif _how_given(node.type) == parts.ARGUMENT:
        return [(node.name, node.type, parts.ARGUMENT, lines.of_the_call(node.graph))]
    else:
        equals = constants.with_equals(node, lines.running_graphs())
        found = [(one, _how_it_is_known(one)) for one in equals]
    by_place: dict[lines.Place, tuple[str, str, str, lines.Place]] = {}
    for one, how in found:
        place = lines.of_source(one)
        by_place.setdefault(place, (one.name, one.type, how, place))
    return list(by_place.values())
