"""Reads .npy and .npz files that may be anything.

Not numpy.load, which allocates whatever a header claims, and loses the byte order of bfloat16.
"""

from __future__ import annotations

import ast
import operator
import os
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from samebits.bits.formats import Array, element_count
from samebits.errors import SamebitsError
from samebits.files.opening import reading

_MAX_HEADER_BYTES = 4096
_MAX_MEMBERS = 16
_MAGIC = b"\x93NUMPY"


def _read_header(file: IO[bytes]) -> tuple[str, bool, tuple[int, ...]]:
    start = file.read(8)
    if len(start) < 8 or not start.startswith(_MAGIC):
        raise SamebitsError("It is not a NumPy array. Save it with numpy.save or numpy.savez.")
    if start[6] > 3:
        raise SamebitsError(f"It has version {start[6]} of the .npy format, which is too new.")
    length = int.from_bytes(file.read(2 if start[6] == 1 else 4), "little")
    if length > _MAX_HEADER_BYTES:
        raise SamebitsError(f"Its header of {length:,} bytes is too large for a plain array.")
    header = ast.literal_eval(file.read(length).decode())
    description, shape = header["descr"], tuple(map(operator.index, header["shape"]))
    if not isinstance(description, str):
        raise SamebitsError("It holds a structured array. Save one field of it.")
    if np.dtype(description).hasobject:
        raise SamebitsError("It holds pickled objects, which are never loaded. Save plain numbers.")
    if min(shape, default=0) < 0:
        raise ValueError(f"its shape is {list(shape)}")
    return description, header["fortran_order"], shape


def _read_array(file: IO[bytes], max_bytes: int) -> Array:
    """In row-major order and this machine's byte order."""
    description, is_fortran, shape = _read_header(file)
    dtype = np.dtype(description)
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
    if description == ">V2":
        array = array.view(np.uint16).byteswap().view(dtype)
    array = array.reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="), order="C", copy=False)


def read_npy(path: Path, max_bytes: int) -> Array:
    with reading(path) as file:
        if file.read(2) == b"PK":
            raise SamebitsError("It is an .npz archive, where one array in an .npy file is needed.")
        file.seek(0)
        return _read_array(file, max_bytes)


def read_npz(path: Path, max_bytes: int) -> dict[str, Array]:
    """`max_bytes` is for all of its arrays together, once unpacked."""
    with reading(path) as file:
        if file.read(2) != b"PK":
            raise SamebitsError("It is not an .npz archive, as numpy.savez writes them.")
        arrays: dict[str, Array] = {}
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > _MAX_MEMBERS:
                raise SamebitsError(f"It holds {len(members):,} files, and not just one call.")
            for member in members:
                # The other methods unpack without a bound, however little is asked for.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise SamebitsError("It is compressed in a way that NumPy does not write.")
                with archive.open(member) as content:
                    array = _read_array(content, max_bytes)
                max_bytes -= array.nbytes
                name = os.path.splitext(member.filename)[0]
                if arrays.setdefault(name, array) is not array:
                    raise SamebitsError(f"It holds two arrays that are named {name!r}.")
        return arrays
