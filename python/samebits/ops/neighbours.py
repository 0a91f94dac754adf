"""Ops that we do not take over, and that CANN is known to compute differently from TensorFlow's CPU.

docs/reference/other-ops.md shows this table, and says how each side was found out.
"""

from __future__ import annotations

from typing import Iterable, Mapping, NamedTuple

from samebits.base import screen
from samebits.tf.installed import Facts, version


class Neighbour(NamedTuple):
    op: str
    kind: str
    how: str  # what CANN does, short enough for one line
    read_in: str  # the vendor's repository, and the op's folder in it
    # If `--other-ops` watches it, the inputs on which it differs by more than its last bits.
    # kernels/audit/conditions.cc tests for them.
    condition: str = ""
    inputs: tuple[str, ...] = ("x", "y")
    # The row holds from the first of these releases of TensorFlow, and up to before the second.
    since: tuple[int, int] = (0, 0)
    before: tuple[int, int] = (99, 0)


VALUE, HIDES, CREATES = "value", "hides NaN", "creates NaN"
ROUNDING, LAST_BIT, SUBNORMALS = "rounding", "last bit", "subnormals"
_MATH, _NN = "ops-math/math/", "ops-nn/activation/"
_FUSED = "passes on a NaN that TensorFlow, with oneDNN on, may turn into 0"
_DROPPED = "gives NaN where TensorFlow 1.15 drops a NaN in y"
_ALPHA = "keeps alpha in float32: 18 to 47% of negative 16-bit results move"
CANN_READ = "9.2 beta"  # the version in whose source these rows were read
_HF32_OFF = (
    "HF32 has 11 significant bits. To switch it off, set ENABLE_HF32_EXECUTION=0 for npu_bridge, "
    "or call tf.config.experimental.enable_tensor_float_32_execution(False) for npu_device."
)

# Gravest first. A wrong value comes before a NaN, because ordinary numbers are enough to get it.
NEIGHBOURS = (
    Neighbour("Xlog1py", VALUE, "takes ln(1 + y): 19% off at y = 1e-7, 0 at 1e-8; NaN at (0, NaN)", _MATH + "xlog1py", "0 < abs(y) < 1e-4, or (0, NaN)", since=(2, 0)),
    Neighbour("Sign", HIDES, "gives 0 for NaN, as does Abs's gradient; TensorFlow 2 keeps it", _MATH + "sign", "x is NaN", since=(2, 0)),
    Neighbour("Xlogy", CREATES, "gives NaN at (0, NaN), where TensorFlow gives 0", _MATH + "xlogy", "x is 0 and y is NaN"),
    Neighbour("RsqrtGrad", CREATES, "gives NaN at dy = 0 if y * y overflows, where TensorFlow gives 0", _MATH + "rsqrt_grad", "dy is 0 and y * y is not finite", ("y", "dy")),
    Neighbour("ClipByValue", CREATES, "gives NaN for a NaN limit, which TensorFlow ignores", "ops-math/conversion/clip_by_value", "a limit is NaN", ("t", "clip_value_min", "clip_value_max")),
    Neighbour("Relu", CREATES, _FUSED, _NN + "relu", since=(2, 9)),
    Neighbour("Relu6", CREATES, _FUSED, _NN + "relu6", since=(2, 9)),
    Neighbour("Maximum", CREATES, _DROPPED, _MATH + "maximum", "only y is NaN", before=(2, 0)),
    Neighbour("Minimum", CREATES, _DROPPED, _MATH + "minimum", "only y is NaN", before=(2, 0)),
    Neighbour("Xdivy", CREATES, "can give NaN for a subnormal x over a zero or subnormal y", _MATH + "xdivy", "x is subnormal, and y is too or is 0"),
    Neighbour("TanhGrad", ROUNDING, "rounds 1 - y * y once: up to 0.01% apart near y = 1 in float32", _MATH + "tanh_grad"),
    Neighbour("SigmoidGrad", ROUNDING, "multiplies in another order, so the last two bits can differ", _NN + "sigmoid_grad"),
    Neighbour("LeakyRelu", LAST_BIT, _ALPHA, _NN + "leaky_relu"),
    Neighbour("LeakyReluGrad", LAST_BIT, _ALPHA, _NN + "leaky_relu_grad"),
    Neighbour("SqrtGrad", LAST_BIT, "rounds in other steps, so the last bit can differ", _MATH + "sqrt_grad"),
    Neighbour("EluGrad", LAST_BIT, "rounds 16-bit results once and not twice: the last bit can differ", _NN + "elu_grad"),
    Neighbour("Mul", SUBNORMALS, "keeps the subnormal numbers that TensorFlow flushes", _MATH + "mul", "the product is subnormal, or one input is and the other is not 0 or NaN"),
)  # fmt: skip


def among(ops: Iterable[str], versions: Iterable[str] = ()) -> list[Neighbour]:
    """Gravest first. With versions of TensorFlow, only the rows that hold for one of them."""
    present, releases = set(ops), [Facts(version).release for version in versions]
    return [
        row
        for row in NEIGHBOURS
        if row.op in present
        and (not releases or any(row.since <= release < row.before for release in releases))
    ]


def with_conditions() -> list[str]:
    """The ops that `--other-ops` watches on the installed TensorFlow."""
    rows = among([row.op for row in NEIGHBOURS], [version()])
    return [row.op for row in rows if row.condition]


def _with_count(op: str, nodes: int | None) -> str:
    return op if nodes is None else f"{op} ({nodes:,})"


def not_chosen_lines(nodes: Mapping[str, int | None]) -> list[str]:
    """For ops that we would take over on request. It takes what `lines` does."""
    names = [_with_count(*pair) for pair in nodes.items()]
    return [f"With --ops all, samebits would also examine {screen.listed(names)}."] if names else []


def hf32_lines(has_convolutions: bool, has_matmuls: bool, full: bool) -> list[str]:
    """For graphs that have those in float32."""
    ops = ["convolutions"] * has_convolutions + ["MatMul under npu_device"] * has_matmuls
    line = f"The 950 rounds float32 {' and '.join(ops)} to HF32 by default."
    return [line, *[_HF32_OFF] * full] if ops else []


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
        f"Other ops here that CANN {CANN_READ} computes differently, gravest first:",
        *own_lines,
        *([f"  also {screen.listed(rest)}, which --full explains"] if rest else []),
    ]
