"""DivNoNan(x, y): +0 where y is zero, else x / y. See `module_of` for what an op's module holds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from samebits.ops import calling

if TYPE_CHECKING:
    from samebits.ops.rules import Arithmetic, Array

CAVEAT = "On the chip, CANN's DivNoNan may be off by one in the last bit. We cannot predict when."
HARD_INPUTS = "quotients"
THRESHOLDS = ()
WORKLOADS: dict[
    str, Any
] = {}  # Its real shapes are scalars, and the broadcasts in the bench's suite.
CONVERSION = calling.Conversion(promotes=True, as_float32=("int8", "uint8", "int16", "uint16"))


def divide_no_nan(x: Any, y: Any, name: str | None = None, *, semantics: str = "tensorflow") -> Any:
    """x / y, correctly rounded, and +0 wherever y is zero, even if x is infinite or NaN.

    A drop-in for `tf.math.divide_no_nan`.

    Args:
        x: A tensor, ragged or not, of float32, float16 or bfloat16, or what converts to one.
            Integers of 8 or 16 bits are divided as float32.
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
    return calling.function_of("DivNoNan")(x, y, name, semantics)


def gradient(emit: calling.Emit, x: Any, y: Any, upstream: Any) -> tuple[Any, Any]:
    return calling.undo_broadcast(x, y, emit(upstream, y), upstream * emit(emit(-x, y), y))


def rules(arithmetic: Arithmetic, x: Array, y: Array) -> Array:
    flushing = arithmetic._replace(semantics="tensorflow")  # as the chip's Div does too
    quotient = flushing.divide(flushing.read(x), flushing.read(y))
    return arithmetic.zero_unless(arithmetic.read(y) != 0, quotient)
