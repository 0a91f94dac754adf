"""For `samebits compare`: gives a seed wherever the program gives none, and sees its state.

The hook seeds Python's own random numbers, and Keras draws its seeds from those.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

from samebits.tf import installed, patches

# Gives that many random bits, the same in each run.
Entropy = Callable[[int], int]
# TensorFlow reads this value of TF_DETERMINISTIC_OPS as true, and no user would spell it so.
ADDED_DETERMINISM = "tRuE"


@patches.watching("seed NumPy")
def seed_numpy(module: Any, entropy: Entropy) -> None:
    """Takes numpy.random."""
    module.seed(entropy(32))
    # Where default_rng(), RandomState() and seed() get their entropy if they are given none.
    source = getattr(module, "bit_generator", None) or module._bit_generator  # as in NumPy 1.18
    patches.replace(source, "randbits", entropy)


@patches.watching("seed TensorFlow")
def seed_tensorflow(entropy: Entropy) -> None:
    """set_seed is not enough: each new graph has no seed, and an Estimator unsets it."""
    from tensorflow.python.eager import context
    from tensorflow.python.ops import stateful_random_ops

    tf, ours = installed.tensorflow(), entropy(30)

    def or_ours(seed: Any) -> Any:
        return ours if seed is None else seed

    def set_seed(original: Any, self: Any, seed: Any) -> None:
        original(self, or_ours(seed))

    def seeded_ints(shape: list[int], dtype: Any = tf.int64) -> Any:
        return tf.constant([entropy(31) for _ in range(shape[0])], dtype)

    tf.Graph.seed = property(lambda graph: or_ours(graph._seed), tf.Graph.seed.fset)
    patches.wrap(context.Context, "_set_global_seed", set_seed)
    _after_construction(context.Context, lambda new: new._set_global_seed(None))
    # Only an existing context is seeded. Making one would settle whether TensorFlow 1 runs eagerly.
    if context.context_safe() is not None:
        context.set_global_seed(None)
    # tf.random.Generator gets its seed from this.
    patches.replace(stateful_random_ops, "non_deterministic_ints", seeded_ints)


@patches.watching("keep Keras's choice of XLA")
def hide_determinism_from_keras() -> None:
    """Keras 3 gives up XLA under determinism. If that is only ours, the rules would change."""
    from tensorflow.python.framework import config

    if (
        os.environ.get("TF_DETERMINISTIC_OPS") != ADDED_DETERMINISM
        or not installed.facts().has_op_determinism
    ):
        return
    asked_for = []

    def enable(original: Any) -> None:
        asked_for.append(True)
        original()

    def is_enabled(original: Any) -> bool:
        is_ours = os.environ.get("TF_DETERMINISTIC_OPS") == ADDED_DETERMINISM and not asked_for
        keras_asks = sys._getframe(2).f_code.co_name == "model_supports_jit"
        return not (is_ours and keras_asks) and bool(original())

    patches.wrap(installed.tensorflow().config.experimental, "enable_op_determinism", enable)
    patches.wrap(config, "is_op_determinism_enabled", is_enabled)


class EagerVariable:
    """Keeps a variable's value readable after the program has dropped the variable."""

    def __init__(self, variable: Any) -> None:
        self.name: str = variable._handle_name.rpartition(":")[0]
        self.handle, self._dtype = variable._handle, variable._dtype
        if installed.facts().has_handle_deleter:  # Some kinds of variable have none.
            self._deleter = vars(variable).get("_handle_deleter")

    def value(self) -> Any:
        """None if it has none yet."""
        from tensorflow.python.eager import context

        tf = installed.tensorflow()
        with context.eager_mode(), tf.device(None):
            if not tf.raw_ops.VarIsInitializedOp(resource=self.handle).numpy():
                return None
            return tf.raw_ops.ReadVariableOp(resource=self.handle, dtype=self._dtype).numpy()


_SEE_VARIABLES = "see the program's variables"


@patches.watching(_SEE_VARIABLES)
def watch_variables(
    on_variable: Callable[[Any, EagerVariable], None],
    on_session: Callable[[Any], None],
    before_closing: Callable[[Any], None],
) -> None:
    """Reports each eager variable as it is made, and each Session as it opens and closes."""
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.framework.ops import EagerTensor
    from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable, _UnreadVariable

    @patches.watching(_SEE_VARIABLES)
    def on_any_variable(variable: Any) -> None:
        is_an_assignment = isinstance(variable, _UnreadVariable)
        if isinstance(variable._handle, EagerTensor) and not is_an_assignment:
            on_variable(variable, EagerVariable(variable))

    def close(original: Any, session: Any) -> None:
        before_closing(session)
        original(session)

    _after_construction(BaseResourceVariable, on_any_variable)
    _after_construction(BaseSession, on_session)
    patches.wrap(BaseSession, "close", close)


@patches.watching("see the program's tables and queues")
def watch_other_state(on_state: Callable[[str], None]) -> None:
    """Names each holder of state that is no variable, and that a result could be put into."""
    from tensorflow.python.ops.data_flow_ops import QueueBase
    from tensorflow.python.ops.lookup_ops import LookupInterface

    def on_table(table: Any) -> None:
        if hasattr(table, "insert") or table.value_dtype.is_floating:  # and not just a vocabulary
            on_state("a lookup table")

    _after_construction(LookupInterface, on_table)
    _after_construction(QueueBase, lambda queue: on_state("a queue"))


@patches.watching("see Python code that TensorFlow calls")
def watch_callbacks(around: Callable[..., Any]) -> None:
    """Those of py_function, numpy_function and Dataset.from_generator, as for `patches.wrap`."""
    from tensorflow.python.ops.script_ops import FuncRegistry

    patches.wrap(FuncRegistry, "__call__", around)


def _after_construction(kind: type, then: Callable[[Any], None]) -> None:
    def construct(original: Any, self: Any, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)
        then(self)

    patches.wrap(kind, "__init__", construct)
