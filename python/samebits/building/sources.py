"""Where the C++ source is: inside an installed package, or round it in a clone."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Iterable

PACKAGE = Path(__file__).absolute().parent.parent
SHIPPED_FOLDERS = ("kernels", "tf_ops")


def root() -> Path:
    """The folder that holds kernels/ and tf_ops/."""
    shipped = PACKAGE / "_sources"
    return shipped if shipped.is_dir() else PACKAGE.parent.parent


def files(*patterns: str) -> list[Path]:
    """Sorted, and without Bazel's own files, which a wheel lacks."""
    found = {path for pattern in patterns for path in root().glob(pattern)}
    return sorted(path for path in found if path.is_file() and path.name != "BUILD")


def fingerprint(paths: Iterable[Path]) -> str:
    """Changes with the name or the contents of any of these source files."""
    digest = hashlib.sha256()
    for path in paths:
        digest.update(f"{path.relative_to(root())}\0".encode() + path.read_bytes() + b"\0")
    return digest.hexdigest()
