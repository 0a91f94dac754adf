"""Starts and ends the process that turns the glue's samples into a recording. Imports no NumPy."""

from __future__ import annotations

import fcntl
import json
import os
import subprocess
import tempfile
from pathlib import Path

from samebits import run_folder
from samebits.errors import SamebitsError
from samebits.launching import environment
from samebits.parity import audit_table

# In the run's folder.
SAMPLES, FINISH, OUTCOME, _LOCK = "samples", "finish-recording", "recorded.json", "recorder.lock"

# The fork hides the recorder from the program's wait().
_START = """import os
if os.fork() == 0:
    from samebits.parity.recorder_child import serve
    serve(*sys.argv[1:])
"""


def prepare(destination: Path) -> None:
    try:
        destination.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=destination).close()
    except OSError as error:
        raise SamebitsError(
            f"Cannot record into {destination}: {error.strerror}. Name a folder that you can write."
        ) from error


def start(folder: Path, destination: Path) -> None:
    (folder / SAMPLES).mkdir()
    # The recorder inherits the lock, and so holds it for exactly as long as it lives.
    with open(folder / _LOCK, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run(
            [*environment.python_command(_START), str(folder), str(destination), str(os.getpid())],
            env=environment.clean(),
            stdin=lock,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def finish(folder: Path, destination: Path) -> list[str]:
    """Waits for the last files, and says what was recorded."""
    run_folder.claim(folder, FINISH)
    with open(folder / _LOCK) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
    try:
        outcome = json.loads((folder / OUTCOME).read_text())
    except (OSError, ValueError):
        return [f"warning: the recorder ended early. What it left in {destination} is readable."]
    table = audit_table.read(folder)
    lines = [f"calls recorded in {destination}: {outcome['files']} ({outcome['bytes']:,} bytes)"]
    if table.samples_over_limit:
        lines[0] += f"; {table.samples_over_limit:,} more were left out to keep to --record-limit"
    if table.samples_lost:
        lines.append(
            f"warning: calls not recorded: {table.samples_lost}. Cannot write in {folder.parent}; "
            "set TMPDIR to a folder with room."
        )
    if outcome["lost"]:
        lines.append(f"warning: calls not recorded: {outcome['lost']}. {outcome['error']}")
    return lines
