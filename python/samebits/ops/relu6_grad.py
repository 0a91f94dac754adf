"""Relu6Grad(g, f): g where 0 < f < 6. See `module_of` for what an op's module holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from samebits.ops import calling
from samebits.tf import installed

if TYPE_CHECKING:
    from samebits.ops.rules import Arithmetic, Array

# The (side, channels) of the nodes. For MobileNetV2, also how many a step has of each.
MOBILENET_V2 = {
    **{(112, 32): 2, (112, 96): 1, (56, 96): 1, (56, 144): 3, (28, 144): 1, (28, 192): 5},
    **{(14, 192): 1, (14, 384): 8, (14, 576): 5, (7, 576): 1, (7, 960): 6, (7, 1280): 1},
}
_MOBILENET_V3_SMALL = [(112, 16), (28, 96), (14, 96), (14, 240), (14, 120), (7, 288), (7, 576)]
_MOBILENET_V3_SMALL += [(1, 16), (1, 96), (1, 240), (1, 576), (1, 1024)]

CAVEAT = None
HARD_INPUTS = "products"  # TensorFlow multiplies by 0 or 1.
THRESHOLDS = (6.0,)
WORKLOADS = {
    group: [2 * [(32, side, side, channels)] for side, channels in nodes]
    for group, nodes in (("MobileNetV2", [*MOBILENET_V2]), ("MobileNetV3", _MOBILENET_V3_SMALL))
}


def relu6_grad(
    gradients: Any, features: Any, name: str | None = None, *, semantics: str = "tensorflow"
) -> Any:
    """The gradients where 0 < features < 6, and zero elsewhere.

    A drop-in for `tf.raw_ops.Relu6Grad`.

    Args:
        gradients: A tensor, ragged or not, of float32, float16 or bfloat16, or what converts
            to one.
        features: Another of that type, shaped as `gradients`, or as [1] or [].
        name: Of the node.
        semantics: The rule set: "tensorflow", "xla" or "cann".

    Returns:
        A tensor shaped as `gradients`.

    Raises:
        TypeError: The types differ, or are none of those.
        ValueError: There is no such rule set, or the shapes do not fit while tracing.
        tf.errors.InvalidArgumentError: The shapes do not fit at run time.
        SamebitsError: The route cannot start.
    """
    return calling.function_of("Relu6Grad")(gradients, features, name, semantics)


def gradient(emit: calling.Emit, g: Any, f: Any, upstream: Any) -> tuple[Any, Any]:
    return emit(upstream, f), installed.tensorflow().zeros_like(f)


def rules(arithmetic: Arithmetic, gradients: Array, features: Array) -> Array:
    f = arithmetic.read(features)
    inside = (f > 0) & (f < 6)
    if arithmetic.semantics != "tensorflow":
        return arithmetic.zero_unless(inside, gradients)
    return arithmetic.multiply(arithmetic.read(gradients), inside.astype("float32"))
