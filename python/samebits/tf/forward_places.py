"""Remembers the place of each eager op under a tape, for its gradient.

A tape gives a gradient no op, but only those of its inputs and outputs that are needed. So the
place is kept on those tensors, and goes when they do.
"""

from __future__ import annotations

import collections
from typing import Any

_AS_OUTPUT, _AS_INPUT = "_samebits_made_at", "_samebits_used_at"
# TensorFlow reads a variable into a tensor that we never see, just before it numbers the result.
_by_unseen_input: collections.OrderedDict[tuple[str, int], Any] = collections.OrderedDict()
_MOST_UNSEEN, _MOST_INPUTS = 30_000, 3


def note(op: str, arguments: Any, results: Any, place: Any) -> None:
    outputs = _tensors([results])
    for tensor in outputs:
        setattr(tensor, _AS_OUTPUT, (op, place))
    if outputs and any(hasattr(type(one), "read_value") for one in arguments):
        for number in range(outputs[0]._id - _MOST_INPUTS, outputs[0]._id):
            _by_unseen_input.setdefault((op, number), place)
        while len(_by_unseen_input) > _MOST_UNSEEN:
            _by_unseen_input.popitem(last=False)
    inputs = _tensors(arguments)
    if inputs:
        # The newest input holds it, so that a tensor which outlives the step collects nothing.
        uses = vars(max(inputs, key=lambda tensor: tensor._id)).setdefault(_AS_INPUT, {})
        uses.setdefault((op, frozenset(tensor._id for tensor in inputs)), set()).add(place)


def of(forward: Any) -> Any:
    """None if it is unknown, or could be one of several."""
    for tensor in _tensors(forward.outputs):
        op, place = getattr(tensor, _AS_OUTPUT, (None, None))
        if op == forward.type:
            return place
    inputs = _tensors(forward.inputs)
    numbers = {tensor._id for tensor in inputs}
    uses = (use for tensor in inputs for use in getattr(tensor, _AS_INPUT, {}).items())
    fitting = [(len(ids), at) for (op, ids), at in uses if op == forward.type and ids <= numbers]
    # An op's other inputs may be numbers or variables, which TensorFlow turns into tensors unseen.
    most = max((count for count, _ in fitting), default=0)
    places = {place for count, at in fitting if count == most for place in at}
    if not fitting:
        places = {_by_unseen_input.get((forward.type, number)) for number in numbers} - {None}
    return places.pop() if len(places) == 1 else None


def _tensors(things: Any) -> list[Any]:
    nested = (one if isinstance(one, list) else [one] for one in things or ())
    return [one for group in nested for one in group if type(one).__name__ == "EagerTensor"]
