"""Says what each file under a folder is: a dump, part of a recording, or neither.

Whatever could hold a call, and is none of those, is reported as Unreadable and never skipped.
"""

from __future__ import annotations

import csv
import os
import re
from pathlib import Path
from typing import Iterator, NamedTuple, Union

from samebits import native
from samebits.base import screen
from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, reading

# CANN and its converter give an over-long name a hash instead, and list the two in this file.
_MAPPING = "mapping.csv"
_HASHED = re.compile(r"(\d{10,20})(|\.(?:in|out)put\..*)|[0-9a-f]{32}\.(?:npy|bin)")
# TYPE.NODE.TASK.STREAM.TIME. CANN puts _ for a node's dots, and some versions add more numbers.
_NAME = re.compile(r"(?P<stem>(?P<type>\w+)\.(?P<node>[^.]*)(?:\.\d+){2,})(?P<rest>\..*)?")
_TENSOR = re.compile(r"\.(?P<role>(?:in|out)put\.\d+)(?P<notes>\..*)?\.(?P<kind>npy|bin)")
_NO_TENSOR = re.compile(r"\.(\w*buffer|space)\.\d+\.bin|\.\d+\.log")
# Notes, pictures, and what a desktop leaves in a folder.
_HARMLESS = re.compile(
    r".*\.(txt|md|log|csv|json|ya?ml|ini|cfg|py|sh|html|png|jpe?g|svg|pdf)"
    r"|readme|notes|\._.*|\.ds_store|thumbs\.db|\.git(ignore|keep|attributes)",
    re.IGNORECASE,
)
_STATISTICS = "It holds statistics, and no tensors. Dump again, with dump_data set to tensor."


class Converted(NamedTuple):
    path: Path
    kind: str  # "npy" or "bin"
    notes: list[str]  # what the name says of shape, type and layout


class Dump(NamedTuple):
    """One run of one node."""

    op: native.Op
    node: str
    path: Path  # of the native file, or of one of the converted ones
    converted: dict[str, Converted]  # by role, as "input.0". Empty for a native file.
    is_ours: bool  # by its type, or else from CANN's own kernel


class Skipped(NamedTuple):
    op_type: str | None  # None if the file is no dump, or holds no tensor


class Recorded(NamedTuple):
    """An .npz file, which should be one call of a recording."""

    path: Path


class Unreadable(NamedTuple):
    path: Path
    reason: str
    is_named_as_a_dump: bool = False

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


Found = Union[Dump, Recorded, Skipped, Unreadable]


def _long_names(folder: Path) -> dict[str, str]:
    if not (folder / _MAPPING).exists():
        return {}
    with reading(folder / _MAPPING) as file:
        rows = csv.reader(line.decode("utf-8-sig") for line in file)
        return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}


def _real_name(name: str, long_names: dict[str, str]) -> str:
    name = long_names.get(name, name)
    hashed = _HASHED.fullmatch(name)
    # The converter keeps the hash that CANN gave.
    return long_names[hashed[1]] + hashed[2] if hashed and hashed[1] in long_names else name


def _failure(path: Path, error: SamebitsError) -> Unreadable:
    return Unreadable(path, str(error).partition(f"{screen.printable(str(path))}: ")[2])


def _oddly_named(path: Path, name: str) -> Found:
    """For a file whose name is not a dump's."""
    if _HARMLESS.fullmatch(name):
        return Skipped(None)
    if name.lower().endswith(".npz"):
        return Recorded(path)
    if _HASHED.fullmatch(name):
        return Unreadable(
            path, f"Its name is a hash, and no {_MAPPING} beside it lists that.", True
        )
    if native.op_of_type(name.partition(".")[0]):
        return Unreadable(path, "Its name is not TYPE.NODE.TASK.STREAM.TIME, as a dump's is.", True)
    if name.endswith(".npz.partial") or (path.exists() and not path.is_file()):
        return Skipped(None)  # what a killed recorder had begun to write, or a pipe or a socket
    if path.is_symlink() and not path.exists():
        return Unreadable(path, f"It is a link to {os.readlink(path)}, which cannot be reached.")
    return Unreadable(
        path, "Its name is no dump's, and it could hold one. Unpack it, or move it away."
    )


def _in_folder(folder: Path, names: list[str]) -> Iterator[Found]:
    try:
        long_names = _long_names(folder)
    except SamebitsError as error:
        long_names = {}
        yield _failure(folder / _MAPPING, error)
    # The converted files of one dump, which may have been converted in several ways.
    ways: dict[tuple[str, int], Dump] = {}
    stem = ""
    for name in sorted(names, key=lambda name: _real_name(name, long_names)):
        real, path = _real_name(name, long_names), folder / name
        parts = _NAME.fullmatch(real)
        if parts is None or _NO_TENSOR.fullmatch(parts["rest"] or ""):
            yield Skipped(None) if parts else _oddly_named(path, real)
            continue
        op, tensor = native.op_of_type(parts["type"]), _TENSOR.fullmatch(parts["rest"] or "")
        if op is None:
            yield Skipped(parts["type"])
        elif not parts["rest"]:
            yield Dump(op, parts["node"], path, {}, parts["type"] != op.name)
        elif tensor is None:
            other = "It is neither a native dump, nor .npy, nor .bin."
            yield Unreadable(path, _STATISTICS if real.endswith(".csv") else other, True)
        else:
            if parts["stem"] != stem:
                yield from ways.values()
                stem, ways = parts["stem"], {}
            kind, notes = tensor["kind"], (tensor["notes"] or "").split(".")[1:]
            new = Dump(op, parts["node"], path, {}, parts["type"] != op.name)
            dump = ways.setdefault((kind, len(notes)), new)
            dump.converted[tensor["role"]] = Converted(path, kind, notes)
    yield from ways.values()


def _under(top: Path) -> Iterator[Found]:
    """Holds the names of one folder at a time. It follows links, and enters each folder once."""
    failures: list[OSError] = []
    entered = set()
    for folder, inner, names in os.walk(top, onerror=failures.append, followlinks=True):
        status = os.stat(folder)
        if (status.st_dev, status.st_ino) in entered:
            inner.clear()
            continue
        entered.add((status.st_dev, status.st_ino))
        inner.sort()
        yield from _in_folder(Path(folder), names)
    yield from (Unreadable(Path(error.filename), str(error.strerror)) for error in failures)


def find(path: Path) -> Iterator[Found]:
    """Under a folder, or of one file. A converted file stands for its whole dump."""
    with errors_naming(path):
        path.stat()
    if path.is_dir():
        yield from _under(path)
        return
    (alone,) = list(_in_folder(path.parent, [path.name]))[-1:]
    if isinstance(alone, Dump) and alone.converted:
        for found in _in_folder(path.parent, os.listdir(path.parent)):
            if isinstance(found, Dump) and path in (one.path for one in found.converted.values()):
                alone = found
    yield alone


def has_dumps(path: Path) -> bool:
    """Whether anything there is named as a dump is, of whatever op."""
    return any(map(_is_a_dump, find(path)))


def _is_a_dump(found: Found) -> bool:
    if isinstance(found, Unreadable):
        return found.is_named_as_a_dump
    return isinstance(found, Dump) or (isinstance(found, Skipped) and found.op_type is not None)
