"""Has TensorFlow treat our own ops as its own: for ragged tensors and for tf.vectorized_map."""

from __future__ import annotations

from typing import Any, Callable

from samebits import native
from samebits.base.terms import RULE_SETS, validated
from samebits.tf import installed, patches

# f(x, y, name, semantics)
Function = Callable[..., Any]
# An op under the rule set of some node.
Emit = Callable[[Any, Any], Any]


@patches.needed("make its ops take ragged tensors")
def elementwise(op: native.Op, emit: Function, on_anything: Function, promotes: bool) -> Function:
    """`on_anything` with TensorFlow's dispatch round it: for ragged tensors, for extension
    types, and if it `promotes`, for mixed types under NumPy's behaviour."""
    from tensorflow.python.framework.ops import EagerTensor
    from tensorflow.python.ops.ragged import ragged_dispatch
    from tensorflow.python.util import dispatch

    dispatching = dispatch.add_dispatch_support(on_anything)
    if installed.facts().dispatches_elementwise:
        dispatching = dispatch.register_binary_elementwise_api(dispatching)
    else:
        ragged_dispatch.BinaryRaggedElementwiseDispatcher(dispatching).register(dispatching)
    if promotes and installed.facts().has_weak_tensors:
        from tensorflow.python.ops import weak_tensor_ops

        dispatching = weak_tensor_ops.weak_tensor_binary_op_wrapper(dispatching)

    def choose(x: Any, y: Any, name: str | None, semantics: str) -> Any:
        # Two eager tensors of one type need no dispatch, which would take as long as the op itself.
        # Their types are read only after a failure, because that too costs a tenth of a small call.
        if type(x) is type(y) is EagerTensor and semantics in RULE_SETS:
            try:
                return emit(x, y, semantics, name)
            except Exception:
                if x.dtype == y.dtype and x.dtype.name in op.dtypes:
                    raise
        return dispatching(x, y, name=name, semantics=validated(semantics))

    return choose


@patches.needed("make its ops work in tf.vectorized_map")
def register_vectorisation(op: native.Op, emitter_of: Callable[[Any], Emit]) -> None:
    from tensorflow.python.ops.parallel_for.pfor import RegisterPFor, wrap

    def convert(inputs: Any) -> Any:
        return wrap(_vectorised(emitter_of(inputs), op, inputs), True)

    RegisterPFor(native.own_name(op.name))(convert)


def _vectorised(emit: Emit, op: native.Op, inputs: Any) -> Any:
    tf = installed.tensorflow()
    if op.broadcasts:
        inputs.expanddim_inputs_for_broadcast()
        return emit(inputs.input(0)[0], inputs.input(1)[0])
    inputs.stack_inputs()
    x, y = inputs.stacked_input(0), inputs.stacked_input(1)
    # The op takes one feature for the whole batch, and not one for each example. So each is
    # broadcast over its example.
    rows = tf.reshape(x, [tf.shape(x)[0], -1])
    spread = tf.broadcast_to(tf.reshape(y, [tf.shape(x)[0], -1]), tf.shape(rows))
    return tf.reshape(emit(rows, spread), tf.shape(x))
