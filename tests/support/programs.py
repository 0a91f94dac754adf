"""Finding the project's files, and running programs as a user would."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import runfiles

import samebits

# As Python code: whether the process is a child that samebits asks, as for the references.
IN_OUR_CHILD = "b'samebits.base.child' in open('/proc/self/cmdline', 'rb').read()"
# As much of a tensorflow.py as `samebits doctor` needs to list the devices.
ONLY_A_CPU = """
class config:
    class experimental:
        device_type = "CPU"
        list_physical_devices = lambda: [config.experimental]
"""


def project_file(path):
    files = runfiles.Create()
    if files is None:  # plain pytest in a clone
        return Path(__file__).absolute().parents[2] / path
    return Path(files.Rlocation("samebits/" + path, source_repo=""))


def environment(**changes):
    """This one, with samebits importable. None removes a variable."""
    paths = [str(Path(samebits.__file__).absolute().parents[1]), os.environ.get("PYTHONPATH")]
    merged = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths)), **changes}
    return {name: str(value) for name, value in merged.items() if value is not None}


def python(*arguments, status=0, env=None, timeout=600, **options):
    """Runs Python to the end, and requires that exit status, unless it is None."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert status in (None, result.returncode), (
        f"status {result.returncode}\n{result.stdout}\n{result.stderr}"
    )
    return result


def command(*arguments, **options):
    """Runs the samebits command."""
    return python("-m", "samebits", *arguments, **options)


def script(folder, text, name="program.py"):
    path = Path(folder) / name
    path.write_text(textwrap.dedent(text))
    return path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def state_of(pid):
    try:
        return psutil.Process(pid).status()
    except psutil.NoSuchProcess:
        return psutil.STATUS_DEAD


def is_running(pid):
    return state_of(pid) not in (psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE)
