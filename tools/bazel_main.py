"""The `samebits` command under `bazel run`, with what Bazel changed for us changed back."""

import os
import sys
from pathlib import Path

import samebits
from samebits.__main__ import main

if __name__ == "__main__":
    os.chdir(os.environ.get("BUILD_WORKING_DIRECTORY", "."))
    os.environ.pop("PYTHONSAFEPATH", None)
    users = [p for p in os.environ["PYTHONPATH"].split(os.pathsep) if ".runfiles" not in p]
    os.environ["PYTHONPATH"] = os.pathsep.join([*users, str(Path(samebits.__file__).parents[1])])
    sys.exit(main())
