"""Remembers what was at some paths before they changed, and puts that back."""

from __future__ import annotations

import contextlib
import errno
import filecmp
import os
import shutil
import stat
import time
from typing import Callable

_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
_COARSEST_CLOCK_SECONDS = 2


class Journal:
    """Takes real paths. Each copy lies at its own path under `copies`."""

    def __init__(self, copies: str) -> None:
        self.copies = copies
        self.before: dict[str, os.stat_result | None] = {}  # None if nothing was there
        # How the files were that have only grown since. They need no copy.
        self.appended: dict[str, os.stat_result] = {}

    def note(self, path: str) -> None:
        """Its folder too, whose time changes with it."""
        for one in (os.path.dirname(path), path):
            if one not in self.before:
                self._keep(one)

    def _keep(self, path: str) -> None:
        status, copy = status_of(path), self.copies + path
        if status and stat.S_IFMT(status.st_mode) not in _KINDS:
            return
        if status and not stat.S_ISDIR(status.st_mode):
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            if status.st_size > shutil.disk_usage(self.copies).free / 2:
                raise OSError(errno.ENOSPC, "there is too little room in TMPDIR", path)
            shutil.copy2(path, copy, follow_symlinks=False)
        if status and path in self.appended:
            os.truncate(copy, self.appended[path].st_size)
        self.before[path] = self.appended.get(path, status)

    def undo(self) -> None:
        """Raises the first OSError, once it has done all that it can."""
        errors: list[OSError] = []

        def attempt(step: Callable[..., None], *arguments: object) -> None:
            try:
                step(*arguments)
            except OSError as error:
                errors.append(error)

        for path in sorted(self.before, reverse=True):
            attempt(self._clear, path, self.before[path])
        kept = [(path, before) for path, before in sorted(self.before.items()) if before]
        # A name of each file that is there, for its other hard links.
        names = {(was.st_dev, was.st_ino): path for path, was in kept if status_of(path)}
        for path, was in kept:
            attempt(self._put_back, path, was, names.setdefault((was.st_dev, was.st_ino), path))
        _put_back_times(kept)
        if errors:
            raise errors[0]

    def _clear(self, path: str, before: os.stat_result | None) -> None:
        now = status_of(path)
        if now and stat.S_ISDIR(now.st_mode):
            # A folder stays if someone else has put a file into it.
            if not (before and stat.S_ISDIR(before.st_mode)) and not os.listdir(path):
                _unlock(os.path.dirname(path))
                os.rmdir(path)
        elif now and not (before and _is_the_same_file(now, before)):
            _unlock(os.path.dirname(path))
            os.unlink(path)

    def _put_back(self, path: str, before: os.stat_result, first_name: str) -> None:
        """A file that is still there is rewritten in place, for those who have it open."""
        copy, now = self.copies + path, status_of(path)
        if now and (stat.S_ISDIR(before.st_mode) or filecmp.cmp(copy, path, shallow=False)):
            return
        _unlock(path if now else os.path.dirname(path))
        if stat.S_ISDIR(before.st_mode):
            os.mkdir(path)
        elif stat.S_ISLNK(before.st_mode):
            os.symlink(os.readlink(copy), path)
        elif not now and first_name != path:
            os.link(first_name, path)
        else:
            shutil.copyfile(copy, path)


def _is_the_same_file(a: os.stat_result, b: os.stat_result) -> bool:
    return stat.S_ISREG(a.st_mode) and stat.S_ISREG(b.st_mode) and os.path.samestat(a, b)


def _unlock(path: str) -> None:
    if not os.access(path, os.W_OK):
        os.chmod(path, os.stat(path).st_mode | stat.S_IWUSR)


def _put_back_times(kept: list[tuple[str, os.stat_result]]) -> None:
    """With the owners and the modes. A ctime cannot be set, but programs find their latest
    checkpoint by it, so those come in their old order."""
    last_was = last_is = 0
    for path, before in sorted(kept, key=lambda one: one[1].st_ctime_ns):
        now, deadline = status_of(path), time.monotonic() + _COARSEST_CLOCK_SECONDS
        if not now or stat.S_IFMT(now.st_mode) != stat.S_IFMT(before.st_mode):
            continue
        with contextlib.suppress(OSError):  # The file is another user's.
            if (now.st_uid, now.st_gid) != (before.st_uid, before.st_gid):
                os.lchown(path, before.st_uid, before.st_gid)
        with contextlib.suppress(OSError):
            if now.st_mode != before.st_mode:
                os.chmod(path, stat.S_IMODE(before.st_mode))
            while True:
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns), follow_symlinks=False)
                changed = os.lstat(path).st_ctime_ns
                if (
                    changed != last_is
                    or before.st_ctime_ns == last_was
                    or time.monotonic() > deadline
                ):
                    break
            last_was, last_is = before.st_ctime_ns, changed


def status_of(path: str) -> os.stat_result | None:
    """None also if a link has taken the place of a folder above it, and so leads elsewhere."""
    with contextlib.suppress(OSError):
        status, folder = os.lstat(path), os.path.dirname(path)
        return status if os.path.realpath(folder) == folder else None
    return None
