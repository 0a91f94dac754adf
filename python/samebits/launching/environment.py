"""The environment variables that carry the takeover into a process, or keep it out."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from samebits import run_folder

SEMANTICS_VARIABLE = "SAMEBITS_SEMANTICS"
_PID_VARIABLE = "SAMEBITS_RUN_PID"
_SITE = Path(__file__).absolute().parent / "site"


def hooked(semantics: str) -> dict[str, str]:
    """For the interpreter that is about to replace this process."""
    python_path = os.pathsep.join(filter(None, [str(_SITE), os.environ.get("PYTHONPATH")]))
    settings = {SEMANTICS_VARIABLE: semantics, _PID_VARIABLE: str(os.getpid())}
    return {**os.environ, **settings, "PYTHONPATH": python_path}


def python_command(code: str) -> list[str]:
    """Runs the code without the current folder on its path, where a user's file could shadow any
    module."""
    return [sys.executable, "-c", f"import sys; sys.path[:] = filter(None, sys.path)\n{code}"]


def clean() -> dict[str, str]:
    """For a child that must keep TensorFlow's own kernels, and can import this samebits."""
    dropped = (run_folder.VARIABLE, SEMANTICS_VARIABLE, _PID_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if name not in dropped}
    entries = environment.get("PYTHONPATH", "").split(os.pathsep)
    kept = [entry for entry in entries if entry and Path(entry).parts[-3:] != _SITE.parts[-3:]]
    environment["PYTHONPATH"] = os.pathsep.join([*kept, str(_SITE.parents[2])])
    return environment
