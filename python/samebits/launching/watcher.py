"""A detached process that outlives the program. It reports for one that was killed or left through
os._exit, and removes the run's folder."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from samebits.launching import exit_report

POLL_SECONDS = 0.02


def start(folder: Path) -> None:
    program = os.getpid()
    child = os.fork()
    if child != 0:
        os.waitpid(child, 0)
        return
    try:
        # Its own session and a second fork hide it from the program's wait() and from Ctrl-C.
        os.setsid()
        if os.fork() == 0:
            _watch(program, folder)
    finally:
        os._exit(0)


def _watch(program: int, folder: Path) -> None:
    # Whoever reads the program's output must see its end when the program closes it.
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.closerange(3, 1024)
    while is_running(program):
        time.sleep(POLL_SECONDS)
    try:
        exit_report.print_once(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_running(pid: int) -> bool:
    try:
        state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except OSError:
        return False
    return state not in (b"Z", b"X")
