"""Calls a function in a child process, so that a crash or a hang in it becomes an error here."""

from __future__ import annotations

import importlib
import json
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Mapping

from samebits.errors import SamebitsError
from samebits.launching import environment

TIMEOUT_SECONDS = 600
_CHILD = "from samebits import probe; probe.answer(*sys.argv[1:])"


def ask(
    module: str,
    function: str,
    what: str,
    fix: str = "Please report this.",
    variables: Mapping[str, str | None] | None = None,
    cwd: str | None = None,
) -> Any:
    """The result of module.function(), through JSON. `what` and `fix` describe a crash.

    In `variables`, None removes one.
    """
    merged = {**environment.clean(), **(variables or {})}
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder) / "reply.json"  # not a stream, which libraries print to
        try:
            child = subprocess.run(
                [*environment.python_command(_CHILD), module, function, str(reply)],
                env={name: value for name, value in merged.items() if value is not None},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SamebitsError(f"{what} did not end in {TIMEOUT_SECONDS} s. {fix}") from None
        if not reply.exists():
            status = child.returncode
            names = {-int(member): member.name for member in signal.Signals}
            output = child.stdout.decode(errors="replace").strip()[-6000:]
            ending = names.get(status, f"status {status}")
            raise SamebitsError(
                "\n".join(filter(None, [f"{what} ended with {ending}.", output, fix]))
            )
        found = json.loads(reply.read_text())
    if "error" in found:
        raise SamebitsError(found["error"])
    return found["result"]


def answer(module: str, function: str, reply: str) -> None:
    """The child's side."""
    try:
        found = {"result": getattr(importlib.import_module(module), function)()}
    except SamebitsError as error:
        found = {"error": str(error)}
    Path(reply).write_text(json.dumps(found))
