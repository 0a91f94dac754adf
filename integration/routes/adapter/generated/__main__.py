"""Small training programs that know nothing of an NPU, each put together from parts by a seed.

    python integration/routes/adapter/generated sessions|functions SEED...

Each prints its parts, and then the bits of all that it computes.
"""

import random
import sys

import numpy as np
import tensorflow as tf
from in_functions import InFunctions
from in_sessions import InSessions


def show(*results):
    arrays = (np.asarray(one) for one in tf.nest.flatten(results) if one is not None)
    print(*(np.where(one != one, np.nan, one).astype("d").tobytes().hex() for one in arrays))


way, *seeds = sys.argv[1:]
kind = {"sessions": InSessions, "functions": InFunctions}[way]
for seed in map(int, seeds):
    chooser = random.Random(seed)
    parts = {name: chooser.choice(choices) for name, choices in kind.PARTS.items()}
    print(seed, parts, flush=True)
    kind(parts, np.random.RandomState(seed), show).run()
