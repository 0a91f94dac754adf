"""MulNoNan(x, y): +0 where y is zero, else x * y. See `module_of` for what an op's module holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from samebits.ops import calling

if TYPE_CHECKING:
    from samebits.ops.rules import Arithmetic, Array

CAVEAT = None
HARD_INPUTS = "products"
THRESHOLDS = ()
WORKLOADS: dict[str, Any] = {}  # Its real shapes are the broadcasts in the bench's suite.
CONVERSION = calling.Conversion(x_follows_y=False, promotes=True)


def multiply_no_nan(
    x: Any, y: Any, name: str | None = None, *, semantics: str = "tensorflow"
) -> Any:
    """x * y, and +0 wherever y is zero, even if x is infinite or NaN.

    A drop-in for `tf.math.multiply_no_nan`.

    Args:
        x: A tensor, ragged or not, of float32, float16, bfloat16 or int32, or what converts to one.
        y: Another of that type. The two broadcast as in NumPy.
        name: Of the node.
        semantics: The rule set: "tensorflow", "xla" or "cann".

    Returns:
        A tensor of the broadcast shape.

    Raises:
        TypeError: The types differ, or are none of those.
        ValueError: There is no such rule set, or the shapes do not fit while tracing.
        tf.errors.InvalidArgumentError: The shapes do not fit at run time.
        SamebitsError: The route cannot start.
    """
    return calling.function_of("MulNoNan")(x, y, name, semantics)


def gradient(emit: calling.Emit, x: Any, y: Any, upstream: Any) -> tuple[Any, Any]:
    return calling.undo_broadcast(x, y, emit(upstream, y), emit(x, upstream))


def rules(arithmetic: Arithmetic, x: Array, y: Array) -> Array:
    a, b = arithmetic.read(x), arithmetic.read(y)
    return arithmetic.zero_unless(b != 0, arithmetic.multiply(a, b))
