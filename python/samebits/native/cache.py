"""Build results, shared safely between processes."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import shutil
import zlib
from pathlib import Path
from typing import Callable

from samebits.base import messages, settings
from samebits.base.errors import SamebitsError

_CHECKSUMS = ".checksums"


def root() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(settings.current().cache or Path(caches) / "samebits").absolute()


def location(name: str, key: str) -> Path:
    """Where that result is, if it has been built. `key` is all that it depends on."""
    return root() / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def is_whole(folder: Path) -> bool:
    """Whether it has been built, and nothing has deleted or damaged a file of it since."""
    try:
        checksums = json.loads((folder / _CHECKSUMS).read_bytes())
        return all(_checksum(folder / name) == stored for name, stored in checksums.items())
    except (OSError, ValueError):
        return False


def built(name: str, key: str, what: str, build: Callable[[Path], object]) -> Path:
    """A folder that `build` filled. One process builds while the others wait, and a folder only
    ever appears whole. One that is no longer whole is built again."""
    folder = location(name, key)
    if is_whole(folder):
        return folder
    try:
        root().mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_whole(folder):
                again = "again, because its cached copy is damaged"
                messages.say(f"building {what}, {again if folder.exists() else 'once'}")
                _build_into(folder, build)
    except OSError as error:
        raise SamebitsError(
            f"Cannot build {what} in {root()}: {error}. Set SAMEBITS_CACHE to a writable folder."
        ) from error
    return folder


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _build_into(folder: Path, build: Callable[[Path], object]) -> None:
    prefix = f"{folder.name}.partial-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # This takes no name from tempfile, whose names must be the same in each run of `compare`.
    scratch = folder.parent / f"{prefix}{os.urandom(4).hex()}"
    try:
        result = scratch / "result"
        result.mkdir(parents=True)
        build(result)
        files = [path for path in result.rglob("*") if path.is_file()]
        checksums = {str(path.relative_to(result)): _checksum(path) for path in files}
        (result / _CHECKSUMS).write_text(json.dumps(checksums, sort_keys=True))
        if os.path.lexists(folder):
            folder.rename(scratch / "damaged")
        result.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
