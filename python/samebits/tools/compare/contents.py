"""Keeps enough of a run's streams and files in its folder to compare them."""

from __future__ import annotations

import collections
import contextlib
import hashlib
import os
import re
import zipfile
from pathlib import Path
from typing import IO, Iterator, NamedTuple

from samebits.base import files
from samebits.base.errors import SamebitsError
from samebits.native.run_folder import RunFolder
from samebits.tools.compare import text, variables
from samebits.tools.compare.watch import Changed, Unseen, is_compiled

# More than this is compared only as bytes.
MAX_TEXT_BYTES, _MAX_ARRAY_BYTES = 32 << 20, 512 << 20
_PIECE_BYTES = 1 << 22
TEXT, ARRAY, BYTES = "text", "array", "bytes"
NAMES = "which files it writes"


class Content(NamedTuple):
    """A text is in the run's folder too, named by its digest. An array's digest ignores the signs
    of zeros."""

    form: str
    digest: str
    name: str


def keep_text(folder: RunFolder, name: str, data: bytes) -> None:
    data = text.without_stamps(data)
    content = Content(TEXT, hashlib.sha256(data).hexdigest(), name)
    (folder.path / content.digest).write_bytes(data)
    folder.add(content)


def keep_files(folder: RunFolder, changes: list[Changed]) -> None:
    """Their names and the targets of links are results too, and make up one more text."""
    names: list[str] = []
    numbers: collections.Counter[str] = collections.Counter()
    for path, was_there, source, start in changes:
        if is_compiled(path):
            continue
        if os.path.islink(path):
            names.append(f"{path} -> {os.readlink(path)}")
        elif os.path.isfile(source):
            # TensorBoard's writer puts the time and its process in the name, from C++.
            stem = re.sub(r"(?<=/events\.out\.tfevents)\.\d{10}\.[^/]+$", "", path)
            numbers[stem] += 1
            name = path if stem == path else f"{stem} #{numbers[stem]}"
            mode = os.stat(path).st_mode & 0o777
            names += [f"{name} has the mode {mode:o}"] * (mode != 0o644)
            try:
                with files.reading(Path(source)) as file:
                    for part, content in _parts(name, file, start):
                        names.append(part)
                        keep(folder, part, content, is_for_tensorboard=stem != path)
            except SamebitsError as error:
                folder.add(Unseen(False, f"writes a file that cannot be read ({error})"))
        elif os.path.isdir(path) != was_there:
            names.append(f"{path} (deleted)" if was_there else f"{path}/")
    keep_text(folder, NAMES, os.fsencode("".join(f"{name}\n" for name in sorted(names))))


def _parts(name: str, file: IO[bytes], start: int) -> Iterator[tuple[str, IO[bytes]]]:
    """The members of a zip file, as .npz and .keras files are, and else the file."""
    if start == 0 and file.read(4) == b"PK\3\4" and zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            for member in archive.namelist():
                with archive.open(member) as content:
                    yield f"{member} in {name}", content
    else:
        file.seek(start)
        yield name, file


def keep(folder: RunFolder, name: str, file: IO[bytes], is_for_tensorboard: bool = False) -> None:
    start = file.tell()
    # What NumPy cannot read is compared as text, or else as bytes.
    with contextlib.suppress(Exception):
        array = files.read_array(file, _MAX_ARRAY_BYTES)
        dtype = "bfloat16" if array.dtype.str[1:] == "V2" else array.dtype.name
        values = variables.digest_but_for_zeros([array.tobytes()], dtype).hex()
        if not file.read(1):
            return folder.add(Content(ARRAY, f"{values} {array.dtype.descr} {array.shape}", name))
    file.seek(start)
    digest, data = hashlib.sha256(), bytearray()
    pieces = _events(file) if is_for_tensorboard else iter(lambda: file.read(_PIECE_BYTES), b"")
    for piece in pieces:
        digest.update(piece)
        data += piece if len(data) <= MAX_TEXT_BYTES else b""
    with contextlib.suppress(UnicodeError):
        if len(data) <= MAX_TEXT_BYTES and not re.search("[\0-\7]", data.decode()):
            return keep_text(folder, name, bytes(data))
    folder.add(Content(BYTES, digest.hexdigest(), name))


def _events(file: IO[bytes]) -> Iterator[bytes]:
    """Each record has its length and an Event, each with a checksum. An Event's first field is its
    time, and that is left out."""
    for header in iter(lambda: file.read(12), b""):
        event = file.read(min(int.from_bytes(header[:8], "little"), _MAX_ARRAY_BYTES))
        checksum = file.read(4)
        yield header + (event[9:] if event.startswith(b"\x09") else event + checksum)
