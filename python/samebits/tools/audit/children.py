"""Brings the children of this process into an audit that has no launcher."""

from __future__ import annotations

import fcntl
import os
import threading
from pathlib import Path

from samebits.base import messages, settings
from samebits.native.run_folder import RunFolder
from samebits.tools.audit import lookout

_changing = threading.Lock()
_path_before: list[str | None] = []  # PYTHONPATH, while the hook is on it for such an audit
OF_THIS_PROCESS: set[Path] = set()  # the folders of such audits


def hold(folder: Path) -> int:
    """Shows that this process is at work for that audit, until it ends. Its forks inherit that."""
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_SH)
    return descriptor


class Children:
    """From here on, each new Python is hooked as under `samebits run`."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._held = folder, hold(folder.path)
        with _changing:
            OF_THIS_PROCESS.add(folder.path)
            if not _path_before:
                _path_before.append(os.environ.get("PYTHONPATH"))
                os.environ["PYTHONPATH"] = settings.path_with_the_hook()
            settings.pass_on(audits=(str(folder.path), *settings.read().audits))
        self._lookout = lookout.Lookout(folder)

    def release(self) -> None:
        """Notes a gap if any is still at work."""
        self._lookout.stop()
        with _changing:
            others = [one for one in settings.read().audits if one != str(self._folder.path)]
            settings.pass_on(audits=tuple(others))
            OF_THIS_PROCESS.remove(self._folder.path)
            if not OF_THIS_PROCESS:
                _restore_the_path(_path_before.pop())
        os.close(self._held)
        if self._folder.log.is_whole and _is_held(self._folder.path):
            self._folder.add(messages.Gap("a child process with TensorFlow outlived the audit"))


def _restore_the_path(before: str | None) -> None:
    """The program may have changed the rest of it meanwhile."""
    hook, paths = str(settings.HOOK_FOLDER), os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if hook in paths and hook not in (before or "").split(os.pathsep):
        paths.remove(hook)
        os.environ["PYTHONPATH"] = os.pathsep.join(paths)
        if before is None and not paths:
            del os.environ["PYTHONPATH"]


def _is_held(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
