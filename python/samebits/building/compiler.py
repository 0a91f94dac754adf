"""The host's C++ compiler."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from typing import Sequence

from samebits.errors import SamebitsError


class BuildError(SamebitsError):
    """The message has the end of the tool's output, and `output` has all of it."""

    output = ""


def find() -> list[str]:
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
