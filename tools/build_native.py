"""For Bazel: `build_native.py glue FOLDER` or `build_native.py direct FOLDER`.

TensorFlow has 11,000 headers, and as inputs of a cc_library each would be a link in every sandbox.
Bazel has no toolchain for bisheng.
"""

import os
import sys
import types
from pathlib import Path

if __name__ == "__main__":
    # Skips the package's __init__, so that these depend on samebits.native alone.
    sys.modules["samebits"] = types.ModuleType("samebits")
    sys.modules["samebits"].__path__ = [os.path.abspath("python/samebits")]
    from samebits.base.errors import SamebitsError
    from samebits.native import libraries

    what, folder = sys.argv[1], Path(sys.argv[2])
    try:
        if what == "glue":
            import tensorflow as tf

            libraries.build_glue(tf, folder)
        else:
            libraries.build_direct(folder)
    except SamebitsError as error:
        sys.exit(str(error))
