"""The child process of witness.py. It runs marked nodes the way the program would."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Callable

import numpy as np

from samebits.errors import SamebitsError
from samebits.runtime import acl, choices, environment, installed, native
from samebits.runtime.runner import Runner
from samebits.runtime.semantics import RULE_SETS

_MARK = "_samebits_witness"  # as in kernels/cann/parsing.h
# No op makes anything like a signature out of zeros.
_OPERAND = np.zeros(8, np.float32)


def _marked_nodes(x: Any, y: Any) -> list[Any]:
    v1 = installed.tensorflow().compat.v1
    with v1.get_default_graph()._attr_scope({_MARK: v1.AttrValue(b=True)}):
        return [installed.stock_op(native.ops()[op], x, y) for op in choices.ops()]


def _ask_all(runner: Runner) -> list[tuple[str, str, list[int]]]:
    found = []
    for semantics in RULE_SETS:
        os.environ[environment.SEMANTICS_VARIABLE] = semantics
        graph = runner.prepare(_marked_nodes, "float32", 2 * [_OPERAND.shape])
        words = [answer.view(np.uint32).tolist() for answer in graph(_OPERAND, _OPERAND)]
        found += [(op, semantics, answer) for op, answer in zip(choices.ops(), words)]
    return found


def answers(start: Callable[[], Runner]) -> list[tuple[str, str, list[int]]]:
    """The op, the rule set and the words that came back, for each witness."""
    try:
        with contextlib.closing(start()) as runner:
            return _ask_all(runner)
    except Exception:
        name = ""
        with contextlib.suppress(SamebitsError, AttributeError):
            name = acl.soc_name()
        if not name or name.startswith("Ascend950"):
            raise
    # On any other chip the graph engine says only that it found no kernel.
    raise SamebitsError(
        f"This chip is an {name}, and samebits has kernels only for the Ascend 950PR and 950DT."
    )
