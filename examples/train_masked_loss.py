"""Trains a small regression whose missing targets are NaN or infinite, and are masked out.

It runs in a tf.function on TensorFlow 2 and in a Session on TensorFlow 1.15.
"""

from __future__ import annotations

import hashlib
from typing import Any, Callable

import numpy as np
import tensorflow as tf

STEPS, BATCH, LENGTH, FEATURES, OUTPUTS = 5, 16, 20, 12, 6


def batch(random: np.random.RandomState) -> list[Any]:
    inputs = random.normal(size=(BATCH, LENGTH, FEATURES))
    targets = random.normal(size=(BATCH, LENGTH, OUTPUTS))
    present = random.uniform(size=(BATCH, LENGTH, 1)) < 0.7
    targets = np.where(present, targets, random.choice([np.nan, np.inf, -np.inf], targets.shape))
    mask = np.where(present, 1.0, random.choice([0.0, -0.0], present.shape))
    return [array.astype(np.float32) for array in (inputs, targets, mask)]


def loss_of(weights: list[Any], inputs: Any, targets: Any, mask: Any) -> Any:
    hidden = tf.nn.relu6(tf.tensordot(inputs, weights[0], 1))
    errors = tf.math.multiply_no_nan(tf.tensordot(hidden, weights[1], 1) - targets, mask)
    return tf.reduce_sum(tf.square(errors)) / tf.reduce_sum(mask)


def trainer(initial: list[Any]) -> Callable[..., Any]:
    """Returns a function from a batch to its loss and the new weights."""
    weights = [tf.compat.v1.Variable(array, use_resource=True) for array in initial]

    def step(*data: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            loss = loss_of(weights, *data)
        gradients = tape.gradient(loss, weights)
        return loss, [w.assign_sub(0.01 * gradient) for w, gradient in zip(weights, gradients)]

    if tf.executing_eagerly():
        compiled = tf.function(step)
        return lambda *data: tf.nest.map_structure(lambda tensor: tensor.numpy(), compiled(*data))
    feeds = [
        tf.compat.v1.placeholder(tf.float32, (BATCH, LENGTH, n)) for n in (FEATURES, OUTPUTS, 1)
    ]
    fetches = step(*feeds)
    session = tf.compat.v1.Session()
    session.run(tf.compat.v1.global_variables_initializer())
    return lambda *data: session.run(fetches, dict(zip(feeds, data)))


def digest(weights: list[Any]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in weights)).hexdigest()[:16]


def main() -> None:
    random = np.random.RandomState(0)
    shapes = ((FEATURES, 32), (32, OUTPUTS))
    weights = [random.normal(0, 0.5, shape).astype(np.float32) for shape in shapes]
    print("initial weights", digest(weights))
    train = trainer(weights)
    for step in range(STEPS):
        loss, weights = train(*batch(random))
        print(f"step {step} loss {loss:.6f}")
    finite = all(np.isfinite(array).all() for array in weights)
    print("final weights", digest(weights), "finite" if finite else "NOT finite")


if __name__ == "__main__":
    main()
