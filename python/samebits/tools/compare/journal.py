"""Remembers what was at some paths before they changed, and puts that back."""

from __future__ import annotations

import contextlib
import errno
import filecmp
import os
import shutil
import stat

_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


class Journal:
    """Takes real paths. Each copy lies at its own path under `copies`."""

    def __init__(self, copies: str) -> None:
        self.copies = copies
        self.before: dict[str, os.stat_result | None] = {}  # None if nothing was there
        # How the files were that have only grown since. They need no copy.
        self.appended: dict[str, os.stat_result] = {}

    def note(self, path: str) -> None:
        if path in self.before:
            return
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
        paths = sorted(self.before)
        first_names: dict[tuple[int, int], str] = {}  # of each file, for its other hard links
        for path, is_clearing in [*((p, True) for p in paths[::-1]), *((p, False) for p in paths)]:
            before = self.before[path]
            try:
                if is_clearing:
                    self._clear(path, before)
                elif before:
                    first = first_names.setdefault((before.st_dev, before.st_ino), path)
                    self._put_back(path, before, first)
            except OSError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _clear(self, path: str, before: os.stat_result | None) -> None:
        now = status_of(path)
        if now and stat.S_ISDIR(now.st_mode):
            # A folder stays if someone else has put a file into it.
            if not (before and stat.S_ISDIR(before.st_mode)) and not os.listdir(path):
                os.rmdir(path)
        elif now and not (before and stat.S_ISREG(now.st_mode) and os.path.samestat(now, before)):
            os.unlink(path)

    def _put_back(self, path: str, before: os.stat_result, first_name: str) -> None:
        """A file that is still there is rewritten in place, for those who have it open."""
        copy, now = self.copies + path, status_of(path)
        if stat.S_ISDIR(before.st_mode):
            if now:
                return
            os.mkdir(path)
        elif stat.S_ISLNK(before.st_mode):
            return os.symlink(os.readlink(copy), path)
        elif not now and first_name != path:
            os.link(first_name, path)
        elif not (now and filecmp.cmp(copy, path, shallow=False)):
            if now and not os.access(path, os.W_OK):
                os.chmod(path, stat.S_IRUSR | stat.S_IWUSR)
            shutil.copyfile(copy, path)
        with contextlib.suppress(PermissionError):  # The file is another user's.
            os.chmod(path, stat.S_IMODE(before.st_mode))
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
            os.chown(path, before.st_uid, before.st_gid)


def status_of(path: str) -> os.stat_result | None:
    """None also if a link has taken the place of a folder above it, and so leads elsewhere."""
    with contextlib.suppress(OSError):
        status, folder = os.lstat(path), os.path.dirname(path)
        return status if os.path.realpath(folder) == folder else None
    return None
