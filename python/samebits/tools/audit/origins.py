"""Inside an audited program: says where the NaN of a finding began."""

from __future__ import annotations

import collections
from typing import Any, Iterator

from samebits.tf import lines


def described(place: lines.Place) -> dict[str, Any]:
    """As an audit's JSON has it."""
    source = {"file": place.file, "line": place.line} if place.file else None
    where = {"source": source, "code": place.code(), "layer": place.layer}
    return {**where, "gradient_of": place.gradient_of}


class Origins:
    """Knows the nodes that have made a NaN or an infinity out of numbers."""

    def __init__(self) -> None:
        self._in_this_step: dict[str, None] = {}
        self._last_eager: tuple[str, lines.Place] | None = None

    def add_maker(self, op_type: str, node: str, eager: lines.Place | None) -> None:
        if eager is None:
            self._in_this_step[node] = None
        else:
            self._last_eager = op_type, eager

    def forget_the_step(self) -> None:
        self._in_this_step.clear()

    def feeder_of(
        self, op: Any, eager: lines.Place | None, of_a_nan: bool
    ) -> dict[str, Any] | None:
        """Where the NaN began, if we saw that, or else what gave the first input."""
        if eager and of_a_nan and self._last_eager:
            # Eager ops have no graph to follow. So the op that made the NaN is blamed only if it
            # ran for the same line of the program, as within one tape.gradient().
            op_type, there = self._last_eager
            if there[:2] == eager[:2]:
                return {"name": op_type, "op": op_type, **described(there), "made_it": True}
        if op is None:
            return None
        maker = self._maker_for(op) if of_a_nan else None
        found = maker or op.inputs[0].op
        where = described(lines.of_node(found))
        return {"name": found.name, "op": found.type, **where, "made_it": maker is not None}

    def _maker_for(self, op: Any) -> Any:
        makers = list(filter(None, map(lines.running_node, list(self._in_this_step))))
        nearest = next((one for one in _upstream(op) if one in makers), None) if makers else None
        # A value cannot be followed into another function. There, an op that made a NaN in the
        # same step is taken as the origin.
        return nearest or next((one for one in makers if one.graph is not op.graph), None)


def _upstream(op: Any) -> Iterator[Any]:
    """The nodes that it depends on, the nearest first."""
    seen, waiting = {op}, collections.deque([op])
    while waiting:
        for before in (tensor.op for tensor in waiting.popleft().inputs):
            if before not in seen:
                seen.add(before)
                waiting.append(before)
                yield before
