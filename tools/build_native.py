"""Builds the direct route's libraries into a folder, since Bazel has no toolchain for bisheng."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, os.path.abspath("python"))
    from samebits.base.errors import SamebitsError
    from samebits.native import libraries

    try:
        libraries.build_direct(Path(sys.argv[1]))
    except SamebitsError as error:
        sys.exit(str(error))
