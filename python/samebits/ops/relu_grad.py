"""ReluGrad(g, f): g where f > 0. See `module_of` for what an op's module holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from samebits.ops import calling
from samebits.ops.relu6_grad import gradient as gradient

if TYPE_CHECKING:
    from samebits.ops.rules import Arithmetic, Array

# (side, channels) of each node.
_RESNET_50 = [(112, 64), (56, 64), (56, 256), (28, 128), (28, 512), (14, 256), (14, 1024)]
_RESNET_50 += [(7, 512), (7, 2048)]

CAVEAT = "CANN may fuse ReluGrad into a form that hides NaN. We cannot predict whether it will."
HARD_INPUTS = "products"
THRESHOLDS = ()
WORKLOADS = {"ResNet50": [2 * [(32, side, side, channels)] for side, channels in _RESNET_50]}


def relu_grad(
    gradients: Any, features: Any, name: str | None = None, *, semantics: str = "tensorflow"
) -> Any:
    """The gradients times 1 where the features are positive, and times 0 elsewhere.

    A drop-in for `tf.raw_ops.ReluGrad`. It takes, returns and raises what `relu6_grad` does.
    """
    return calling.function_of("ReluGrad")(gradients, features, name, semantics)


def rules(arithmetic: Arithmetic, gradients: Array, features: Array) -> Array:
    f = arithmetic.read(features)
    passes = ~(f <= 0) if arithmetic.semantics == "cann" else f > 0
    if arithmetic.semantics == "xla":
        return arithmetic.zero_unless(passes, gradients)
    return arithmetic.multiply(arithmetic.read(gradients), passes.astype("float32"))
