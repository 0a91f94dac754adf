"""Grappler puts several of a program's nodes into one kernel. These find them again."""

from __future__ import annotations

import re
from typing import Any

from samebits.tf import constants, twins

COMPOSITION = "/unary_ops_composition"  # after the name of the last op of a chain
RECIPROCAL = "_recip"  # after that of a division, for the constant by which it multiplies instead
_ADDED = re.compile(
    r"ArithmeticOptimizer/(SimplifyAggregation_Mul|[A-Za-z0-9]+(_Leaf_\d+|_Internal_\d+)?)_"
    rf"|ConstantFolding/|{COMPOSITION}$|{RECIPROCAL}$|:\d+$"
)
_LONGEST_FUSION = 4
_LARGEST_FUSION = 24  # in nodes, where the other is in steps
_SUMS = ("Add", "AddV2", "AddN")
_FAMILIES = (("Add", "AddV2", "Sub"), ("Mul", "RealDiv", "Div"))
# Each of these may turn into another op by itself, as x ** 2 does into Square.
_REPLACED_ALONE = ("Pow", "Mul", "RealDiv", "Div", *_SUMS)


def original_name(name: str) -> str:
    return _ADDED.sub("", name)


def past_identities(node: Any) -> Any:
    while node.type in ("Identity", "StopGradient", "Enter"):
        node = node.inputs[0].op
    return node


def in_a_chain(last: Any, op: str, ops_after: int) -> Any:
    """The node of that op in a chain that ends with `last`, or None."""
    node = last
    for steps in range(ops_after + _LONGEST_FUSION):
        if node is None or (steps >= ops_after and node.type in (op, "Pow")):
            return node
        node = next((one for one in _feeders(node) if one.type != "Const"), None)
    return None


def makers(kernel: str, node: Any, is_nan: bool, feeders: set[Any]) -> list[Any]:
    """The nodes that may have made a NaN or an infinity in a kernel with this node's name.

    `feeders` give the kernel its inputs, if it is one that only Grappler makes.
    """
    is_fused = kernel.startswith("_") and not kernel.endswith(node.type)
    found = _between(feeders, node) if is_fused else _in_the_kernel(kernel, node, is_nan)
    return [*found, *(twin for one in dict.fromkeys([*found, node]) for twin in twins.of(one))]


def _between(feeders: set[Any], last: Any) -> list[Any]:
    """The first come first. A ReLU makes no NaN."""
    found = [last]
    for node in found:
        for one in (tensor.op for tensor in node.inputs if tensor.dtype.is_floating):
            is_inside = one not in feeders and one.inputs and not one._is_stateful
            if is_inside and one not in found and len(found) < _LARGEST_FUSION:
                found.append(one)
    return [
        one for one in found[::-1] if "Relu" not in one.type and one is past_identities(one)
    ] or [last]


def _in_the_kernel(kernel: str, node: Any, is_nan: bool) -> list[Any]:
    if kernel == node.type:
        return [node, *_hoisted_with(node), *_regrouped_with(node)]
    if (kernel, node.type) == ("Rsqrt", "Sqrt"):  # x / sqrt(y)
        users = [*_users(node), *(one for user in _users(node) for one in _users(user))]
        return [next((one for one in users if "Div" in one.type and not is_nan), node)]
    if kernel == "AddN":
        sums = [node]
        for one in sums:
            sums += [
                feeder for feeder in _feeders(one) if feeder.type in _SUMS and feeder not in sums
            ]
        return sums
    if (kernel, node.type) == ("SquaredDifference", "Sub"):
        return [*_users(node), node]
    # As the Exp in Expm1.
    chain = [node]
    while chain[0].type not in kernel and chain[0].inputs and len(chain) <= _LONGEST_FUSION:
        chain.insert(0, _feeders(chain[0])[0])
    if chain[0].type in kernel:
        return chain[:1]
    if node.type in _REPLACED_ALONE:
        return [node, *_regrouped_with(node)]
    return [node, *_feeders(node), *_users(node)]


def _feeders(node: Any) -> list[Any]:
    return [past_identities(tensor.op) for tensor in node.inputs]


def _users(node: Any) -> list[Any]:
    return [user for tensor in node.outputs for user in tensor.consumers()]


def _regrouped_with(node: Any) -> list[Any]:
    """A constant moves down a chain of sums or of products, as in (x * y) * 2 to x * (y * 2)."""
    family = next((one for one in _FAMILIES if node.type in one), ())

    def takes_its_constant(inner: Any, outer: Any) -> bool:
        is_a_chain = inner.type in family and outer.type in family and _users(inner) == [outer]
        return is_a_chain and any(map(constants.is_known_early, _feeders(outer)))

    chain = [node]
    for one in chain:
        near = [inner for inner in _feeders(one) if takes_its_constant(inner, one)]
        near += [outer for outer in _users(one) if takes_its_constant(one, outer)]
        chain += [other for other in near if other not in chain]
    return chain[1:]


def _hoisted_with(node: Any) -> list[Any]:
    """An op on each part of a concatenation, or of a split, runs once on the whole."""
    if len(node.inputs) != 1:
        return []
    for towards, back, joint in ((_users, _feeders, "Concat"), (_feeders, _users, "Split")):
        chain = [node]
        while len(chain[-1].inputs) == 1 and len(towards(chain[-1])) == 1:
            chain += towards(chain[-1])
        if chain[-1].type.startswith(joint):
            alike = [chain[-1]]
            for link in chain[-2::-1]:
                alike = [one for part in alike for one in back(part) if one.type == link.type]
            if len(alike) > 1:
                return alike
    return []
