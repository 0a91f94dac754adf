"""Trains MobileNetV2 on random images for a few steps, and prints a digest of its weights."""

from __future__ import annotations

import argparse
import hashlib
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def digest(weights: list[Any]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in weights)).hexdigest()[:16]


def with_rms_pooling(model: Any) -> Any:
    """A common slip: no epsilon, so the root's slope is infinite for a channel that is all zero."""
    squares = keras.ops.square(model.get_layer("out_relu").output)
    pooled = keras.ops.sqrt(keras.ops.mean(squares, axis=(1, 2)))
    return keras.Model(model.input, model.layers[-1](pooled))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--size", type=int, default=96, help="the side of an image")
    parser.add_argument("--time", action="store_true", help="print the seconds of each step")
    parser.add_argument("--rms-pooling", action="store_true", help="pool in a way that makes NaNs")
    parser.add_argument("--policy", default="float32", help="Keras's, such as mixed_float16")
    parser.add_argument("--export", metavar="FOLDER", help="save the trained model there")
    options = parser.parse_args()

    keras.mixed_precision.set_global_policy(options.policy)
    keras.utils.set_random_seed(0)
    tf.config.experimental.enable_op_determinism()
    shape = (options.size, options.size, 3)
    model = keras.applications.MobileNetV2(input_shape=shape, weights=None, classes=10)
    if options.rms_pooling:
        model = with_rms_pooling(model)
    model.compile(keras.optimizers.SGD(0.01), "sparse_categorical_crossentropy", jit_compile=False)
    print("initial weights", digest(model.get_weights()))

    random = np.random.default_rng(0)
    for step in range(options.steps):
        images = random.standard_normal((options.batch, *shape), np.float32)
        start = time.perf_counter()
        loss = model.train_on_batch(images, random.integers(10, size=options.batch))
        seconds = f" in {time.perf_counter() - start:.4f} s" if options.time else ""
        print(f"step {step} loss {loss:.6f}{seconds}")

    if options.export:
        model.export(options.export)
    weights = model.get_weights()
    finite = all(np.isfinite(array).all() for array in weights)
    print("final weights", digest(weights), "finite" if finite else "NOT finite")


if __name__ == "__main__":
    main()
