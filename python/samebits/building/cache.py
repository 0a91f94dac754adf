"""Build results, shared safely between processes."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Callable

from samebits.errors import SamebitsError


def root() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("SAMEBITS_CACHE") or Path(caches) / "samebits").absolute()


def location(name: str, key: str) -> Path:
    """Where that result is, if it has been built. `key` is all that it depends on."""
    return root() / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def built(name: str, key: str, what: str, build: Callable[[Path], object]) -> Path:
    """A folder that `build` filled. One process builds while the others wait, and a folder only
    ever appears whole."""
    folder = location(name, key)
    if folder.is_dir():
        return folder
    try:
        root().mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.is_dir():
                print(f"samebits: building {what}, once", file=sys.stderr, flush=True)
                _build_into(folder, build)
    except OSError as error:
        raise SamebitsError(
            f"Cannot build {what} in {root()}: {error}. Set SAMEBITS_CACHE to a writable folder."
        ) from error
    return folder


def _build_into(folder: Path, build: Callable[[Path], object]) -> None:
    prefix = f"{folder.name}.partial-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder.parent) as scratch:
        result = Path(scratch) / "result"
        result.mkdir()
        build(result)
        result.rename(folder)
