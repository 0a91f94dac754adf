"""Opening a user's file, such that whatever goes wrong names it."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import IO, Iterator

from samebits import tables
from samebits.errors import SamebitsError


@contextlib.contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Whatever goes wrong becomes a SamebitsError with the file's name."""
    try:
        yield
    # zipfile and its decompressors raise nearly any type on damaged input.
    except Exception as error:
        known = isinstance(error, (SamebitsError, OSError))
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        text = f"{path}: {reason}" if known else f"{path}: The file is damaged ({reason[:200]})."
        raise SamebitsError(tables.printable(text)) from error


@contextlib.contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    with errors_naming(path):
        if os.path.exists(path) and not os.path.isfile(path):  # A pipe would wait for ever.
            raise SamebitsError("It is not a regular file.")
        with open(path, "rb") as file:
            yield file


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
