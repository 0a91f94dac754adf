"""What the ops' modules share: converting operands, emitting our own op, and its gradient."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from samebits import native, routes
from samebits.base.errors import OperandTypeError
from samebits.ops import module_of
from samebits.ops.enabling import register_ops
from samebits.tf import functions, installed


class Conversion(NamedTuple):
    """How TensorFlow's own function treats its operands. By default, as one in tf.raw_ops does."""

    x_follows_y: bool = True  # An x that is no tensor takes the type of a y that is one.
    promotes: bool = False  # under NumPy's behaviour
    as_float32: tuple[str, ...] = ()  # types that are cast first


Emit = functions.Emit


@functools.lru_cache(maxsize=None)
def function_of(op: str) -> functions.Function:
    """Each Python call between here and TensorFlow costs a hundredth of a small eager op."""
    register_ops()
    conversion = getattr(module_of(op), "CONVERSION", Conversion())
    tf, emit = installed.tensorflow(), routes.started().emitters[op]

    def call(x: Any, y: Any, name: str | None = None, semantics: str = "tensorflow") -> Any:
        if not (isinstance(x, tf.Tensor) and isinstance(y, tf.Tensor)):
            x = _convert(tf, x, like=y if conversion.x_follows_y else None)
            y = _convert(tf, y, like=x)
        if x.dtype == y.dtype and x.dtype.base_dtype.name in conversion.as_float32:
            x, y = tf.cast(x, "float32"), tf.cast(y, "float32")
        _check_types(op, x.dtype.base_dtype, y.dtype.base_dtype)
        return emit(x, y, semantics, name)

    call.__name__ = call.__qualname__ = native.snake_case(op)
    return functions.elementwise(native.ops()[op], emit, call, conversion.promotes)


def _convert(tf: Any, value: Any, like: Any) -> Any:
    """What is not a tensor takes the type of an operand that is."""
    if tf.is_tensor(like) and not tf.is_tensor(value):
        return tf.convert_to_tensor(value, tf.as_dtype(like.dtype).base_dtype)
    return tf.convert_to_tensor(value)


def _check_types(op: str, x_type: Any, y_type: Any) -> None:
    if x_type != y_type:
        raise OperandTypeError(
            f"{op} needs two inputs of one type, but got {x_type.name} and {y_type.name}. "
            "Convert one with tf.cast."
        )
    if x_type.name not in native.ops()[op].dtypes:
        raise OperandTypeError(
            f"samebits has no {x_type.name} kernel for {op}. Cast to one of "
            f"{', '.join(native.ops()[op].dtypes)}, or use TensorFlow's own op."
        )


def undo_broadcast(x: Any, y: Any, x_part: Any, y_part: Any) -> tuple[Any, Any]:
    """Sums each input's gradient over the axes along which that input was broadcast."""
    if x.shape.is_fully_defined() and x.shape == y.shape:
        return x_part, y_part
    tf = installed.tensorflow()
    x_shape, y_shape = tf.shape(x), tf.shape(y)
    x_axes, y_axes = tf.raw_ops.BroadcastGradientArgs(s0=x_shape, s1=y_shape)
    return (
        tf.reshape(tf.reduce_sum(x_part, x_axes), x_shape),
        tf.reshape(tf.reduce_sum(y_part, y_axes), y_shape),
    )
