"""The entry point of every Python test under Bazel."""

import os
import sys

import pytest

if __name__ == "__main__":
    # Bazel sets this, and the scripts that tests start must see an ordinary Python.
    os.environ.pop("PYTHONSAFEPATH", None)
    # In Bazel's sandbox the user's cache is read-only, and compare builds a library at first use.
    os.environ["SAMEBITS_CACHE"] = os.path.join(os.environ["TEST_TMPDIR"], "cache")
    options = ["-p", "no:cacheprovider", "-p", "tests.support.plugin", "--rootdir=.", "-ra"]
    sys.exit(pytest.main([*options, *sys.argv[1:]]))
