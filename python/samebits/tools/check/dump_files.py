"""Reads the inputs and the result of one dump. It trusts no size that a file or a name gives."""

from __future__ import annotations

import functools
import re
from typing import IO, Any, Sequence

import numpy as np

from samebits.base import files
from samebits.base.bits import FORMATS, Array, element_count
from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, reading, size_of
from samebits.tf import installed
from samebits.tools.check.folders import Converted, Dump
from samebits.tools.check.operands import MAX_ARRAY_BYTES, MAX_ELEMENTS, Named, narrowed

_MAX_HEADER_BYTES, _MAX_RANK = 1 << 20, 31
_ROLES = ("input.0", "input.1", "output.0")

# A native dump begins with the protobuf message DumpData, of dump_data.proto in CANN's runtime.
# These are its numbers, for the fields that we read.
_DTYPES = {1: "float32", 2: "float16", 7: "int32", 27: "bfloat16"}
_DTYPES.update({12: "float64", 16: "complex64", 17: "complex128"})
# These layouts only name the axes of a row-major tensor. The blocked ones cut it into padded
# blocks.
_PLAIN_LAYOUTS = {
    0: "NCHW", 1: "NHWC", 2: "ND", 14: "CHWN", 16: "HWCN", 27: "NDHWC", 30: "NCDHW", 31: "DHWCN",
    34: "CN", 35: "NC", 36: "DHWNC", 47: "NCL",
}  # fmt: skip
_BLOCKED_LAYOUTS = {3: "NC1HWC0", 4: "FRACTAL_Z", 29: "FRACTAL_NZ", 32: "NDC1HWC0"}

# Each field has its number, its type, and whether it repeats.
_TENSOR = {
    "dtype": (1, "int32", False),
    "layout": (2, "int32", False),
    "shape": (3, "Shape", False),
}
_MESSAGES = {
    "Shape": {"dims": (1, "uint64", True)},
    "Output": {**_TENSOR, "size": (6, "uint64", False)},
    "Input": {**_TENSOR, "size": (5, "uint64", False)},
    "Header": {
        "outputs": (3, "Output", True),
        "inputs": (4, "Input", True),
        "node": (6, "bytes", False),
    },
}


@functools.lru_cache(maxsize=None)
def _header_class() -> Any:
    installed.require_tensorflow()  # which brings protobuf
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="dump.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, (number, kind, repeats) in fields.items():
            label = "LABEL_REPEATED" if repeats else "LABEL_OPTIONAL"
            is_nested = kind in _MESSAGES
            typed = {"type_name": f".{kind}"} if is_nested else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field_name, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    # protobuf 3, which TensorFlow 1.15 and 2.6 have, lacks GetMessageClass and has GetPrototype.
    make = getattr(message_factory, "GetMessageClass", None)
    return (make or message_factory.MessageFactory(pool).GetPrototype)(
        pool.FindMessageTypeByName("Header")
    )


def _require_roles(roles: Sequence[str]) -> None:
    """Not the likes of input.2, which is a workspace or tiling data."""
    if not any(role.startswith("input") for role in roles):
        raise SamebitsError("No input was dumped. Dump again, with dump_mode set to all.")
    missing = [role for role in _ROLES if role not in roles]
    if missing:
        raise SamebitsError(f"It lacks {' and '.join(missing)}. Dump with dump_mode set to all.")


def _require_plain(layout: str) -> None:
    if layout not in _PLAIN_LAYOUTS.values():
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
    message = _header_class()()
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
                layouts = {**_PLAIN_LAYOUTS, **_BLOCKED_LAYOUTS}
                _require_plain(layouts.get(tensor.layout, f"number {tensor.layout}"))
                dtype = _DTYPES.get(tensor.dtype, f"number {tensor.dtype}")
                file.seek(start)
                arrays.append(Named(role, _array(file, tensor.size, dtype, tensor.shape.dims)))
            start += tensor.size
        return message.node.decode(errors="replace") or dump.node, arrays


def _converted(role: str, tensor: Converted) -> Named:
    with errors_naming(tensor.path):
        for layout in filter(re.compile("[A-Z].*").fullmatch, tensor.notes):
            _require_plain(layout)
    if tensor.kind == "npy":
        return Named(role, files.read_npy(tensor.path, MAX_ARRAY_BYTES))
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
