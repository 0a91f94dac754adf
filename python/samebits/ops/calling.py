"""What the ops' public functions share: converting operands, and emitting our own op."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

from samebits import routes
from samebits.errors import OperandTypeError
from samebits.ops.enabling import register_ops
from samebits.runtime import glue, native
from samebits.runtime.semantics import validated


class Conversion(NamedTuple):
    """How TensorFlow's own function treats its operands. By default, as one in tf.raw_ops does."""

    x_follows_y: bool = True  # An x that is no tensor takes the type of a y that is one.
    promotes: bool = False  # under NumPy's behaviour
    as_float32: tuple[str, ...] = ()  # types that are cast first


_RAW = Conversion()


def apply(
    op: str, x: Any, y: Any, name: str | None, semantics: str, conversion: Conversion = _RAW
) -> Any:
    validated(semantics)
    return _function(op, conversion)(x, y, name, semantics)


@functools.lru_cache(maxsize=None)
def _function(op: str, conversion: Conversion) -> Callable[..., Any]:
    register_ops()
    from tensorflow.python.framework.ops import EagerTensor

    tf, emit = glue.load().tf, routes.started().emitters[op]

    def on_tensors(x: Any, y: Any, name: str | None, semantics: str) -> Any:
        try:
            return emit(x, y, semantics, name)
        except (TypeError, ValueError, tf.errors.OpError):
            # Only now, because reading a tensor's type is a tenth of a small eager call.
            if x.dtype == y.dtype and x.dtype.base_dtype.name in conversion.as_float32:
                return emit(tf.cast(x, "float32"), tf.cast(y, "float32"), semantics, name)
            _check_types(op, x.dtype.base_dtype, y.dtype.base_dtype)
            raise

    def call(x: Any, y: Any, name: str | None = None, semantics: str = "tensorflow") -> Any:
        if not (isinstance(x, tf.Tensor) and isinstance(y, tf.Tensor)):
            x = _convert(tf, x, like=y if conversion.x_follows_y else None)
            y = _convert(tf, y, like=x)
        return on_tensors(x, y, name, semantics)

    call.__name__ = call.__qualname__ = native.snake_case(op)
    dispatching = _dispatching(call, conversion.promotes)

    def choose(x: Any, y: Any, name: str | None, semantics: str) -> Any:
        # Dispatch has nothing to do for these, and would take as long as the op.
        if type(x) is type(y) is EagerTensor and x._datatype_enum() == y._datatype_enum():
            return on_tensors(x, y, name, semantics)
        return dispatching(x, y, name=name, semantics=semantics)

    return choose


def _dispatching(function: Callable[..., Any], promotes: bool) -> Callable[..., Any]:
    """Has TensorFlow treat it as one of its own elementwise functions: for ragged tensors, for
    extension types, and for the promotion of types under NumPy's behaviour."""
    from tensorflow.python.ops.ragged import ragged_dispatch
    from tensorflow.python.util import dispatch

    if not hasattr(dispatch, "register_binary_elementwise_api"):  # up to TensorFlow 2.6
        dispatching = dispatch.add_dispatch_support(function)
        ragged_dispatch.BinaryRaggedElementwiseDispatcher(dispatching).register(dispatching)
        return dispatching
    from tensorflow.python.ops import weak_tensor_ops

    dispatching = dispatch.register_binary_elementwise_api(dispatch.add_dispatch_support(function))
    return weak_tensor_ops.weak_tensor_binary_op_wrapper(dispatching) if promotes else dispatching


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
        ) from None
    if x_type.name not in native.ops()[op].dtypes:
        raise OperandTypeError(
            f"samebits has no {x_type.name} kernel for {op}. Cast to one of "
            f"{', '.join(native.ops()[op].dtypes)}, or use TensorFlow's own op."
        ) from None
