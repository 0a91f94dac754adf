"""Ops that we do not serve, and that CANN is known to compute differently from TensorFlow's CPU.

docs/other-ops.md shows this table, and says how each side was found out.
"""

from __future__ import annotations

from typing import Iterable, Mapping, NamedTuple

from samebits.base import screen


class Neighbour(NamedTuple):
    op: str
    kind: str
    how: str  # what CANN does, short enough for one line
    read_in: str  # the vendor's repository, and the op's folder in it


VALUE, HIDES, CREATES = "value", "hides NaN", "creates NaN"
LAST_BIT, SUBNORMALS = "last bit", "subnormals"
_MATH, _NN = "ops-math/math/", "ops-nn/activation/"
_FUSED = "keeps a NaN that oneDNN, fusing it into a layer, makes 0"
_DROPPED = "gives NaN where TensorFlow 1.15 drops a NaN in y"
_ALPHA = "keeps alpha in float32: 18 to 47% of negative 16-bit results move"
_ROUNDING = "rounds in other steps, so the last bit can differ"
_KEPT = "keeps the subnormal numbers that TensorFlow flushes"

# Gravest first. A wrong value comes before a NaN, because ordinary numbers are enough to get it.
NEIGHBOURS = (
    Neighbour("Xlog1py", VALUE, "takes ln(1 + y): 19% off at y = 1e-7, 0 at 1e-8; NaN at (0, NaN)", _MATH + "xlog1py"),
    Neighbour("Sign", HIDES, "gives 0 for NaN, and so does the gradient of Abs", _MATH + "sign"),
    Neighbour("Xlogy", CREATES, "gives NaN at (0, NaN), where TensorFlow gives 0", _MATH + "xlogy"),
    Neighbour("RsqrtGrad", CREATES, "gives NaN at (inf, 0), where TensorFlow gives 0", _MATH + "rsqrt_grad"),
    Neighbour("ClipByValue", CREATES, "gives NaN for a NaN limit, which TensorFlow ignores", "ops-math/conversion/clip_by_value"),
    Neighbour("Relu", CREATES, _FUSED, _NN + "relu"),
    Neighbour("Relu6", CREATES, _FUSED, _NN + "relu6"),
    Neighbour("Maximum", CREATES, _DROPPED, _MATH + "maximum"),
    Neighbour("Minimum", CREATES, _DROPPED, _MATH + "minimum"),
    Neighbour("LeakyRelu", LAST_BIT, _ALPHA, _NN + "leaky_relu"),
    Neighbour("LeakyReluGrad", LAST_BIT, _ALPHA, _NN + "leaky_relu_grad"),
    Neighbour("TanhGrad", LAST_BIT, _ROUNDING, _MATH + "tanh_grad"),
    Neighbour("SigmoidGrad", LAST_BIT, _ROUNDING, _NN + "sigmoid_grad"),
    Neighbour("SqrtGrad", LAST_BIT, _ROUNDING, _MATH + "sqrt_grad"),
    Neighbour("EluGrad", LAST_BIT, _ROUNDING, _NN + "elu_grad"),
    Neighbour("Xdivy", LAST_BIT, _ROUNDING, _MATH + "xdivy"),
    Neighbour("Mul", SUBNORMALS, _KEPT, _MATH + "mul"),
    Neighbour("RealDiv", SUBNORMALS, _KEPT, _MATH + "real_div"),
)  # fmt: skip


def among(ops: Iterable[str]) -> list[Neighbour]:
    """Gravest first."""
    present = set(ops)
    return [neighbour for neighbour in NEIGHBOURS if neighbour.op in present]


def _with_count(op: str, nodes: int | None) -> str:
    return op if nodes is None else f"{op} ({nodes:,})"


def not_chosen_lines(nodes: Mapping[str, int | None]) -> list[str]:
    """For ops that we would serve on request. It takes what `lines` does."""
    names = [_with_count(*pair) for pair in nodes.items()]
    return [f"With --ops all, samebits would also take {screen.listed(names)}."] if names else []


def lines(nodes: Mapping[str, int | None], shown: int | None) -> list[str]:
    """For a report on graphs that have so many nodes of each op, or None if nobody counted. Only
    the first `shown` ops get a line of their own."""
    found = among(nodes)
    if not found:
        return []
    names = [_with_count(neighbour.op, nodes[neighbour.op]) for neighbour in found]
    own_lines = [f"  {name}: {neighbour.how}" for name, neighbour in zip(names, found[:shown])]
    rest = names[len(own_lines) :]
    return [
        "Other ops here that CANN computes differently, gravest first:",
        *own_lines,
        *([f"  also {screen.listed(rest)}, which --full explains"] if rest else []),
    ]
