"""A module for each op in kernels/ops/op_list.h, named after it, and what the ops share."""

from __future__ import annotations

import importlib
from typing import Any, Iterable

from samebits import native


def module_of(op: str) -> Any:
    """All that Python knows of the op, such as "MulNoNan". Beside its public function, it has:

    gradient(emit, x, y, upstream)  the gradients of both inputs; emit(x, y) is the op itself
    rules(arithmetic, x, y)         each rule set in NumPy, from bits to bits
    CONVERSION                      a calling.Conversion, if it is not that of tf.raw_ops
    HARD_INPUTS                     the kind on which it is hardest: a key of values.HARD_INPUTS
    CAVEAT                          a line on what the cann rules cannot know, or None
    THRESHOLDS                      numbers at which the result changes, other than 0
    WORKLOADS                       by group, the pairs of shapes that real models give it
    """
    return importlib.import_module(f"{__name__}.{native.snake_case(op)}")


def caveats(ops: Iterable[str]) -> list[str]:
    """For every report that covers these ops under the cann rules."""
    return [module.CAVEAT for module in map(module_of, ops) if module.CAVEAT]
