"""Reads the inputs and the result of one dump. It trusts no size that a file or a name gives."""

from __future__ import annotations

import re
from typing import IO, Sequence

import numpy as np

from samebits.bits.formats import FORMATS, Array, element_count
from samebits.dumps import header
from samebits.dumps.finding import Converted, Dump
from samebits.errors import SamebitsError
from samebits.files import npy
from samebits.files.arrays import MAX_ARRAY_BYTES
from samebits.files.opening import errors_naming, reading, size_of
from samebits.parity.operands import MAX_ELEMENTS, Named, narrowed

_MAX_HEADER_BYTES, _MAX_RANK = 1 << 20, 31
_ROLES = ("input.0", "input.1", "output.0")


def _require_roles(roles: Sequence[str]) -> None:
    """Not the likes of input.2, which is a workspace or tiling data."""
    if not any(role.startswith("input") for role in roles):
        raise SamebitsError("No input was dumped. Dump again, with dump_mode set to all.")
    missing = [role for role in _ROLES if role not in roles]
    if missing:
        raise SamebitsError(f"It lacks {' and '.join(missing)}. Dump with dump_mode set to all.")


def _require_plain(layout: str) -> None:
    if layout not in header.PLAIN_LAYOUTS.values():
        raise SamebitsError(f"Its layout, {layout}, has blocks or padding, and cannot be judged.")


def _array(file: IO[bytes], room: int, dtype: str, shape: Sequence[int]) -> Array:
    """From where the file stands, with `room` bytes there. CANN pads a tensor at its end."""
    if dtype not in FORMATS:
        raise SamebitsError(f"samebits has no kernel of its type, {dtype}.")
    if len(shape) > _MAX_RANK or element_count([max(dim, 1) for dim in shape]) > MAX_ELEMENTS:
        raise SamebitsError(f"A tensor is too large: the limit is {MAX_ELEMENTS:,} elements.")
    size = element_count(shape) * FORMATS[dtype].size
    if size > room:
        raise SamebitsError(f"It has {room:,} bytes for {dtype} of shape {list(shape)}.")
    return np.frombuffer(file.read(size), "V2" if dtype == "bfloat16" else dtype).reshape(shape)


def _native(dump: Dump) -> tuple[str, list[Named]]:
    message = header.message_class()()
    with reading(dump.path) as file:
        length, end = int.from_bytes(file.read(8), "little"), size_of(file)
        if not 0 < length <= min(_MAX_HEADER_BYTES, end - 8):
            raise SamebitsError("It is truncated, or no dump: it does not begin with a header.")
        message.ParseFromString(file.read(length))
        tensors = {f"input.{i}": tensor for i, tensor in enumerate(message.inputs)}
        tensors.update({f"output.{i}": tensor for i, tensor in enumerate(message.outputs)})
        _require_roles(list(tensors))
        start, arrays = 8 + length, []
        for role, tensor in tensors.items():
            if start + tensor.size > end:
                raise SamebitsError(f"It is truncated: it ends within {role}.")
            if role in _ROLES:
                layouts = {**header.PLAIN_LAYOUTS, **header.BLOCKED_LAYOUTS}
                _require_plain(layouts.get(tensor.layout, f"number {tensor.layout}"))
                dtypes = {**header.DTYPES, **header.OTHER_DTYPES}
                dtype = dtypes.get(tensor.dtype, f"number {tensor.dtype}")
                file.seek(start)
                arrays.append(Named(role, _array(file, tensor.size, dtype, tensor.shape.dims)))
            start += tensor.size
        return message.node.decode(errors="replace") or dump.node, arrays


def _converted(role: str, tensor: Converted) -> Named:
    with errors_naming(tensor.path):
        for layout in filter(re.compile("[A-Z].*").fullmatch, tensor.notes):
            _require_plain(layout)
    if tensor.kind == "npy":
        return Named(role, npy.read_npy(tensor.path, MAX_ARRAY_BYTES))
    with reading(tensor.path) as file:
        if len(tensor.notes) != 3 or not re.fullmatch(r"[\d_]*", tensor.notes[0]):
            raise SamebitsError(
                "Its name lacks the shape, type and layout that the converter adds."
            )
        shape, dtype = [int(dim) for dim in tensor.notes[0].split("_") if dim], tensor.notes[1]
        # The converter widens bfloat16, and still gives that as the type.
        is_widened = dtype == "bfloat16" and size_of(file) == 4 * element_count(shape)
        given = Named(role, _array(file, size_of(file), "float32" if is_widened else dtype, shape))
        if file.read(1):
            raise SamebitsError("It has more data than its name says.")
        return narrowed(given) if is_widened else given


def read(dump: Dump) -> tuple[str, list[Named]]:
    """The node's name, and its two inputs and result. Raises SamebitsError with the file's name."""
    if not dump.converted:
        return _native(dump)
    with errors_naming(dump.path):
        _require_roles(list(dump.converted))
    given = [_converted(role, dump.converted[role]) for role in _ROLES]
    is_flat = dump.converted[_ROLES[0]].kind == "bin" and all(a.ndim == 1 for _, a in given)
    if is_flat and any(array.size not in (1, given[2].array.size) for _, array in given):
        with errors_naming(dump.path):
            raise SamebitsError("It broadcasts, and .bin files are flat. Use the native file.")
    return dump.node, given
