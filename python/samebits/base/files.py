"""Reads a user's files, which may hold anything. Whatever goes wrong names the file."""

from __future__ import annotations

import contextlib
import os
import types
import zipfile
from pathlib import Path
from typing import IO, Any, Iterator

import numpy as np
from numpy.lib import format as npy_format

from samebits.base import screen
from samebits.base.bits import Array, element_count
from samebits.base.errors import SamebitsError

_MAX_HEADER_BYTES = 4096
_MAX_MEMBERS = 16


@contextlib.contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Whatever goes wrong becomes a SamebitsError with the file's name."""
    try:
        yield
    # zipfile and its decompressors raise nearly any type on damaged input.
    except Exception as error:
        if isinstance(error, MemoryError):
            error = SamebitsError("There is not enough memory to read it.")
        known = isinstance(error, (SamebitsError, OSError))
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        text = f"{path}: {reason}" if known else f"{path}: The file is damaged ({reason[:200]})."
        raise SamebitsError(screen.printable(text)) from error


@contextlib.contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    with errors_naming(path):
        # Opening a named pipe would wait for ever, so only regular files are read.
        if os.path.exists(path) and not os.path.isfile(path):
            raise SamebitsError("It is not a regular file.")
        with open(path, "rb") as file:
            yield file


def size_of(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, Any, bool]:
    """The shape, whether it is in Fortran's order, the type, and whether that is a big-endian
    bfloat16. NumPy reads that type as two opaque bytes, and forgets their order."""
    last_read = b""

    def read(size: int) -> bytes:
        nonlocal last_read
        if size > _MAX_HEADER_BYTES:
            raise SamebitsError(f"Its header of {size:,} bytes is too large for a plain array.")
        last_read = file.read(size)
        return last_read

    try:
        version, _ = npy_format.read_magic(file)
    except ValueError:
        raise SamebitsError("It is not a NumPy array, as numpy.save writes one.") from None
    if version > 3:
        raise SamebitsError(f"It has version {version} of the .npy format, which is too new.")
    parse = npy_format.read_array_header_1_0 if version == 1 else npy_format.read_array_header_2_0
    shape, is_fortran, dtype = parse(types.SimpleNamespace(read=read))
    if dtype.names:
        raise SamebitsError("It holds a structured array. Save one field of it.")
    if dtype.hasobject:
        raise SamebitsError("It holds pickled objects, which are never loaded. Save plain numbers.")
    if min(shape, default=0) < 0:
        raise ValueError(f"its shape is {list(shape)}")
    return shape, is_fortran, dtype, b">V2" in last_read


def read_array(file: IO[bytes], max_bytes: int) -> Array:
    """In row-major order and this machine's byte order. numpy.load would not do, because it
    allocates whatever a header claims."""
    shape, is_fortran, dtype, is_swapped_bfloat16 = _read_header(file)
    size = element_count(shape) * dtype.itemsize
    if size > max_bytes:
        raise SamebitsError(
            f"It is too large: an array of shape {list(shape)} takes {size:,} bytes, and there is "
            f"room for {max_bytes:,}."
        )
    # Reading past the end also makes zipfile test its checksum.
    data = file.read(size + 1)
    if len(data) < size:
        raise SamebitsError(f"It is truncated: {len(data):,} of {size:,} bytes of data are there.")
    if len(data) > size:
        raise SamebitsError("It has more data than its header says. Save one array to a file.")
    array = np.frombuffer(data, dtype)
    if is_swapped_bfloat16:
        array = array.view(np.uint16).byteswap().view(dtype)
    array = array.reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="), order="C", copy=False)


def read_npy(path: Path, max_bytes: int) -> Array:
    with reading(path) as file:
        return read_array(file, max_bytes)


def read_npz(path: Path, max_bytes: int) -> dict[str, Array]:
    """`max_bytes` is for all of its arrays together, once unpacked."""
    with reading(path) as file:
        arrays: dict[str, Array] = {}
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > _MAX_MEMBERS:
                raise SamebitsError(f"It holds {len(members):,} files, and not just one call.")
            for member in members:
                # With bzip2 or LZMA, zipfile unpacks without a bound, however few bytes are asked
                # for.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise SamebitsError("It is compressed in a way that NumPy does not write.")
                with archive.open(member) as content:
                    array = read_array(content, max_bytes)
                max_bytes -= array.nbytes
                name = os.path.splitext(member.filename)[0]
                if arrays.setdefault(name, array) is not array:
                    raise SamebitsError(f"It holds two arrays that are named {name!r}.")
        return arrays
