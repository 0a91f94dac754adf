"""The C++ source, which is inside an installed package or round it in a clone, and the compiler."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Iterable, Sequence

from samebits.base.errors import SamebitsError
from samebits.base.settings import PACKAGE

SHIPPED_FOLDERS = ("kernels", "tf_ops")


def source_root() -> Path:
    """The folder that holds kernels/ and tf_ops/."""
    shipped = PACKAGE / "_sources"
    return shipped if shipped.is_dir() else PACKAGE.parent.parent


def source_files(*patterns: str) -> list[Path]:
    """Sorted, and without Bazel's own files, which a wheel lacks."""
    found = {path for pattern in patterns for path in source_root().glob(pattern)}
    return sorted(path for path in found if path.is_file() and path.name != "BUILD")


def fingerprint(paths: Iterable[Path]) -> str:
    """Changes with the name or the contents of any of these source files."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(f"{path.relative_to(source_root())}\0".encode() + path.read_bytes() + b"\0")
    return digest.hexdigest()


class BuildError(SamebitsError):
    """The message has the end of the tool's output, and `output` has all of it."""

    output = ""


def compiler() -> list[str]:
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise SamebitsError(f"Cannot read CXX: {error}. Fix its quotes, or unset it.") from None
    for command in [chosen] if chosen else [["g++"], ["c++"], ["clang++"]]:
        if shutil.which(command[0]):
            return command
    problem = f"CXX names {chosen[0]!r}, which is not a program" if chosen else "None is on PATH"
    raise SamebitsError(
        f"samebits needs a C++ compiler to build for this TensorFlow. {problem}. "
        "Install g++ (on Debian or Ubuntu: apt install g++), or set CXX to your compiler."
    )


def run(command: Sequence[object], what: str) -> None:
    """Runs a build tool, and raises BuildError if it fails."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(
            words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise SamebitsError(f"Cannot run {words[0]} to build {what}: {error}") from error
    if result.returncode != 0:
        output = result.stdout.decode(errors="replace")
        failure = BuildError(
            f"Building {what} failed with status {result.returncode}:\n"
            f"{' '.join(map(shlex.quote, words))}\n{output[-4000:]}"
        )
        failure.output = output
        raise failure
