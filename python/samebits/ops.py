"""The Python functions that emit our own ops."""

from __future__ import annotations

import threading
from typing import Any

from samebits import glue, native
from samebits.errors import OperandTypeError
from samebits.semantics import validated

_lock = threading.Lock()
_registered = False


def register_ops() -> None:
    """Makes our ops and their gradients known to TensorFlow, as a SavedModel that holds them needs.

    `enable()` and the first call of either op do this too.
    """
    global _registered
    if _registered:
        return
    loaded = glue.load()
    from samebits import transforms
    from samebits.launching import adapter

    if loaded.route.name == "adapter":
        adapter.start()
    with _lock:
        if not _registered:
            transforms.register()
            _registered = True


def multiply_no_nan(
    x: Any, y: Any, name: str | None = None, *, semantics: str = "tensorflow"
) -> Any:
    """x * y, and +0 wherever y is zero, even if x is infinite or NaN.

    A drop-in for `tf.math.multiply_no_nan` in float32, float16, bfloat16 and int32, with NumPy's
    broadcasting. `semantics` is "tensorflow" or "cann".
    """
    return apply("MulNoNan", x, y, name, semantics, second_may_set_type=False)


def relu6_grad(
    gradients: Any, features: Any, name: str | None = None, *, semantics: str = "tensorflow"
) -> Any:
    """The gradients where 0 < features < 6, and zero elsewhere.

    A drop-in for `tf.raw_ops.Relu6Grad` in float32, float16 and bfloat16. `features` is shaped as
    `gradients`, or as [1] or []. `semantics` is "tensorflow" or "cann".
    """
    return apply("Relu6Grad", gradients, features, name, semantics)


def apply(
    op: str, x: Any, y: Any, name: str | None, semantics: str, second_may_set_type: bool = True
) -> Any:
    validated(semantics)
    register_ops()
    tf, _, _, emitters = glue.load()
    if not (isinstance(x, tf.Tensor) and isinstance(y, tf.Tensor)):
        if isinstance(x, tf.RaggedTensor) or isinstance(y, tf.RaggedTensor):
            from samebits import ragged

            def on_values(a: Any, b: Any) -> Any:
                return apply(op, a, b, name, semantics, second_may_set_type)

            return ragged.elementwise(on_values, x, y)
        x, y = _convert(tf, x, y, second_may_set_type)
    try:
        return emitters[op](x, y, semantics, name)
    except (TypeError, ValueError, tf.errors.OpError):
        # Only now, because reading a tensor's type is a tenth of a small eager call.
        _check_types(op, x.dtype.base_dtype, y.dtype.base_dtype)
        raise


def _convert(tf: Any, x: Any, y: Any, second_may_set_type: bool) -> tuple[Any, Any]:
    """As TensorFlow's function does: what is not a tensor takes the type of the other operand."""

    def convert(value: Any, like: Any) -> Any:
        if tf.is_tensor(like) and not tf.is_tensor(value):
            return tf.convert_to_tensor(value, tf.as_dtype(like.dtype).base_dtype)
        return tf.convert_to_tensor(value)

    x = convert(x, y if second_may_set_type else None)
    return x, convert(y, x)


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
