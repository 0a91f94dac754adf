"""Tells the user what stays on the host, why, and what that costs."""

from __future__ import annotations

import re
from typing import Any, Callable

from samebits.base import messages
from samebits.base.screen import counted, printable
from samebits.routes.adapter.node_log import IN_A_DATASET, NodeLog
from samebits.routes.adapter.unported import rule
from samebits.routes.adapter.unported.parts import computes
from samebits.routes.adapter.unported.plan import Plan
from samebits.routes.adapter.unported.rule import Obstacle

LineOf = Callable[[str], str]
_KEPT = "samebits keeps it there, with an op or a variable that is right only on the host"
_BYTES_WORTH_TELLING = 2**20
# A run that only fetches or saves variables is meant to move them, but not in every step.
_RUNS_BEFORE_TELLING = 10


def of_pins(plan: Plan, line_of: LineOf) -> None:
    causes = {key: cause for key, cause in plan.pinned.items() if cause}
    by_op: dict[str, list[str]] = {}
    for key in sorted(key for key in causes if rule.is_float(plan.variables[key])):
        by_op.setdefault(causes[key].op, []).append(key)
    for keys in by_op.values():
        subject = _variables([plan.variables[key] for key in keys])
        whole = ", and this whole run" * (not _computes_on_npu(plan))
        _warn(causes[keys[0]], line_of, f"So the host keeps {subject}{whole}")


def of_run(plan: Plan, line_of: LineOf, log: NodeLog) -> None:
    if plan.cuts:
        effect = "So it runs on the host, between two parts of the run on the NPU"
        _warn(plan.cuts[0], line_of, f"{effect}, and their tensors cross through the host")
    _note_training(plan, log)
    for outer in plan.host:
        is_pipeline = "Dataset" in outer.op or "Iterator" in outer.op
        for node in filter(rule.is_ours, plan.host.within(outer)):
            log.note_node(node.name, IN_A_DATASET if is_pipeline else _KEPT)


def _note_training(plan: Plan, log: NodeLog) -> None:
    """A step is where its model is computed. An update alone, as of an average, says nothing."""
    on_npu = [node for part in plan.parts for node in part.graph]
    nodes = on_npu + [one for node in plan.host for one in plan.host.within(node)]
    keys = {*plan.written, *plan.on_npu}
    has_weights = any(plan.variables[key].attr["shape"].shape.dim for key in keys)
    if any(map(rule.is_update, nodes)) or (has_weights and any(map(rule.is_gradient, nodes))):
        if any(rule.is_gradient(node) or re.search("MatMul|Conv", node.op) for node in on_npu):
            log.note_training(on_npu=True)
        elif not any(map(rule.is_update, on_npu)):
            log.note_training(on_npu=False)


def of_traffic(plan: Plan, count: int, line_of: LineOf) -> None:
    """For that run of the plan, counting from 1."""
    if count in (1, _RUNS_BEFORE_TELLING) and (count > 1 or _computes_on_npu(plan)):
        crossing = {one.variable.name: one for one in plan.crossings}.values()
        size = sum(rule.size(one.variable) for one in crossing)
        if size >= _BYTES_WORTH_TELLING:
            user = max(crossing, key=lambda one: rule.size(one.variable)).user
            names = _variables([one.variable for one in crossing])
            op = "A read" if user.op == "_Retval" else user.op
            messages.warn_once(
                f"{op} at {line_of(user.name)} uses all of {names} on the other side. So "
                f"in each such run {size:,} bytes cross between the host and "
                "the NPU. To avoid that, do it less often, take rows with tf.gather, or do the "
                "work in the same run as the step."
            )


def _computes_on_npu(plan: Plan) -> bool:
    return any(computes(node) for part in plan.parts for node in part.graph)


def _warn(obstacle: Obstacle, line_of: LineOf, effect: str) -> None:
    cause, _, change = obstacle.cause.partition("|")
    messages.warn_once(
        f"{obstacle.op} at {line_of(obstacle.node)} {cause}. {effect}. To avoid that, {change}."
    )


def _variables(nodes: list[Any]) -> str:
    largest = max(nodes, key=rule.size)
    name = printable(re.sub(r"(/variable_\d+)?(/npu_\w+)?$", "", largest.name))
    return f"the variable {name}" + (f" and {counted(len(nodes) - 1, 'other')}" * (len(nodes) > 1))
