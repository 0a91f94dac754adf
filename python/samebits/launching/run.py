"""`samebits run`: this process becomes the real interpreter, so signals and the exit status are the
program's own."""

from __future__ import annotations

import os
import signal
import sys
from typing import NoReturn

from samebits import direct, installed, native, route, run_folder
from samebits.building import operator_package
from samebits.errors import SamebitsError
from samebits.launching import auditing, environment, watcher
from samebits.semantics import validated


def run(program: list[str], semantics: str, request: auditing.Request) -> NoReturn:
    """`program` is what would follow `python` on the command line."""
    chosen = route.choose()
    auditing.refuse_if_impossible(request, chosen)
    installed.require_tensorflow()
    native.library()
    if chosen.name == "direct":  # An open device must not be carried through the exec.
        chosen = direct.chip_from_child().route()
    if chosen.name == "adapter":  # A failure should come before the program starts.
        operator_package.find_or_build()
    try:
        folder = run_folder.create({"route": str(chosen), "semantics": validated(semantics)})
        auditing.start(request, folder)
    except OSError as error:
        raise SamebitsError(f"Cannot make a temporary folder: {error}. Set TMPDIR.") from error
    watcher.start(folder)
    # Python ignores these two for itself, and an ignored signal would survive the exec.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(sys.executable, [sys.executable, *program], environment.hooked(semantics))
