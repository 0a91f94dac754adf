"""Builds the glue into a folder, for Bazel.

TensorFlow has 11,000 headers, and as inputs of a cc_library each would be a link in every sandbox.
"""

import os
import sys
import types
from pathlib import Path

if __name__ == "__main__":
    # Skips the package's __init__, so that the glue depends on samebits.building alone.
    sys.modules["samebits"] = types.ModuleType("samebits")
    sys.modules["samebits"].__path__ = [os.path.abspath("python/samebits")]
    import tensorflow as tf

    from samebits.building import libraries

    libraries.build_glue(tf, Path(sys.argv[1]))
