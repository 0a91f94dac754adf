"""Under `samebits compare`, fixes the random numbers for which the program gives no seed.

site/sitecustomize.py seeds Python's own, and Keras draws its seeds from those.
"""

from __future__ import annotations

import random
from typing import Any

_SEED = 950


def seed_numpy(module: Any) -> None:
    """Takes numpy.random."""
    module.seed(_SEED)
    # Where default_rng(), RandomState() and seed() get their entropy if they are given none.
    source = getattr(module, "bit_generator", None) or module._bit_generator  # as in NumPy 1.18
    source.randbits = random.Random(_SEED).getrandbits


def _or_ours(seed: Any) -> Any:
    return _SEED if seed is None else seed


def seed_tensorflow(tf: Any) -> None:
    """set_seed is not enough: each new graph has no seed, and an Estimator unsets it."""
    from tensorflow.python.eager import context
    from tensorflow.python.ops import stateful_random_ops

    tf.Graph.seed = property(lambda graph: _or_ours(graph._seed), tf.Graph.seed.fset)

    set_seed, construct = context.Context._set_global_seed, context.Context.__init__

    def construct_and_seed(self: Any, *arguments: Any, **options: Any) -> None:
        construct(self, *arguments, **options)
        self._set_global_seed(None)

    context.Context._set_global_seed = lambda self, seed: set_seed(self, _or_ours(seed))
    context.Context.__init__ = construct_and_seed
    if context.context_safe() is not None:  # Making one would fix TensorFlow 1's eager settings.
        context.set_global_seed(None)

    entropy = random.Random(_SEED)

    def seeded_ints(shape: list[int], dtype: Any = tf.int64) -> Any:
        return tf.constant([entropy.getrandbits(31) for _ in range(shape[0])], dtype)

    stateful_random_ops.non_deterministic_ints = seeded_ints  # for tf.random.Generator
