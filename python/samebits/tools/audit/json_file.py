"""The file that --audit-json names: writing it, and reading it again."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path
from typing import IO, Any

from samebits.base.errors import SamebitsError
from samebits.tools.audit.report import FORMAT, VERSION, AuditReport

_START_OF_AN_AUDIT = b'{\n  "format": "samebits-audit"'


class JsonFile:
    """Holds this run's whole report, or is not there: it removes an earlier audit at once.

    Raises SamebitsError if the path is of any other file, or cannot be written.
    """

    def __init__(self, path: Path) -> None:
        self._stream: IO[str] | None = None
        self._path = Path(os.path.realpath(path))
        self._partial = self._path.with_name(f".samebits-audit-{os.getpid()}.partial")
        is_descriptor = re.match("/dev/(fd/|stdout$|stderr$)|/proc/", str(path))
        try:
            if is_descriptor or (path.exists() and not path.is_file()):
                self._stream = open(path, "a")  # noqa: SIM115
                return
            self._partial.touch()
            self._partial.unlink()
            with contextlib.suppress(FileNotFoundError), open(path, "r+b") as file:
                if file.read(len(_START_OF_AN_AUDIT)) not in (b"", _START_OF_AN_AUDIT):
                    raise SamebitsError(
                        f"--audit-json would overwrite {path}, which is not an earlier audit. "
                        "Name another file."
                    )
                self._path.unlink()
        except OSError as error:
            raise SamebitsError(f"--audit-json cannot write {path}: {error.strerror}.") from error

    def write(self, report: dict[str, Any]) -> None:
        """Raises OSError, and then leaves no part of a file."""
        try:
            with self._stream or open(self._partial, "w") as file:
                file.write(json.dumps(report, indent=2) + "\n")
            if self._stream is None:
                self._partial.replace(self._path)
        finally:
            with contextlib.suppress(OSError):
                self._partial.unlink()


def load(path: str | os.PathLike[str]) -> AuditReport:
    try:
        stored = json.loads(Path(path).read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if stored["version"] > VERSION:
            raise SamebitsError(f"{path} is an audit from a newer samebits. Upgrade to read it.")
        return AuditReport.from_dict(stored)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise SamebitsError(
            f"Cannot read {path} as a file from `samebits run --audit-json`: {error}"
        ) from error
