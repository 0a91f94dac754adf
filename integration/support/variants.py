"""Copies of samebits with changed source, as a developer's clone would be."""

import shlex
import shutil
from pathlib import Path

from samebits.native import libraries, toolchain
from tests.support.programs import python


def copy_with_edits(folder, edits):
    """`edits` maps a path to the text of a new file, or to (old, new, old, new, ...)."""
    for part in ("python/samebits", *toolchain.SHIPPED_FOLDERS):
        ignored = shutil.ignore_patterns("__pycache__", libraries.KERNEL_LIBRARY)
        shutil.copytree(
            toolchain.source_root() / part,
            Path(folder) / part,
            ignore=ignored,
            copy_function=shutil.copyfile,
        )
    for name, edit in edits.items():
        path = Path(folder) / name
        path.write_text(edit if isinstance(edit, str) else edited(path.read_text(), edit))


def edited(text, replacements):
    for old, new in zip(replacements[::2], replacements[1::2]):
        assert text.count(old) == 1, f"{old!r} stands {text.count(old)} times in the source"
        text = text.replace(old, new)
    return text


def quick_compiler(folder):
    """A value for CXX that builds slower kernels in a fraction of the time."""
    quick = Path(folder) / "quick-compiler"
    cxx = " ".join(map(shlex.quote, toolchain.compiler()))
    quick.write_text(f'#!/bin/sh\nexec {cxx} "$@" -Og -DSAMEBITS_SIM_NO_UNROLL\n')
    quick.chmod(0o755)
    return shlex.quote(str(quick))


def variant(folder, edits):
    """Builds the changed kernels, and returns the `env` in which commands use them."""
    clone = Path(folder) / "variant"
    copy_with_edits(clone, edits)
    env = {
        "PYTHONPATH": clone / "python",
        "CXX": quick_compiler(clone),
        "SAMEBITS_CACHE": clone / "cache",
        "SAMEBITS_BACKEND": "sim",
    }
    built = python("-c", "from samebits import native; print(native.library()._name)", env=env)
    assert built.stdout.startswith(str(clone))
    return env
