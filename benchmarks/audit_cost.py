"""The time of a training step of MobileNetV2 under an audit, over that without one.

Groups of steps with and without the audit alternate in one process, so that other load slows both
alike.
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import time
from typing import Any, Callable

import numpy as np

import samebits
from samebits.base import screen
from samebits.tf import installed

STEPS_IN_A_GROUP = 4


def training_step(batch: int, size: int) -> Callable[[], Any]:
    keras, random = installed.tensorflow().keras, np.random.RandomState(0)
    model = keras.applications.MobileNetV2((size, size, 3), weights=None, classes=10)
    model.compile("adam", "sparse_categorical_crossentropy", jit_compile=False)
    images, labels = random.rand(batch, size, size, 3).astype("f"), random.randint(0, 10, batch)
    return lambda: model.train_on_batch(images, labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--size", type=int, default=96)
    parser.add_argument("--groups", type=int, default=20)
    options = parser.parse_args()
    with samebits.auditing(other_ops=True):  # as `samebits run` does before any work
        step = training_step(options.batch, options.size)
        step()
    ways: dict[str, Callable[[], Any]] = {
        "no audit": contextlib.nullcontext,
        "--audit": samebits.auditing,
        "--other-ops": lambda: samebits.auditing(other_ops=True),
    }
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    for way in options.groups * list(ways):
        with ways[way]():
            for _ in range(STEPS_IN_A_GROUP):
                start = time.perf_counter()
                step()
                seconds[way].append(time.perf_counter() - start)
    medians = {way: statistics.median(times) for way, times in seconds.items()}
    rows = [(way, 1000 * median, median / medians["no audit"]) for way, median in medians.items()]
    print(screen.as_text(("measured on the host", "median step, ms", "over no audit"), rows))


if __name__ == "__main__":
    main()
