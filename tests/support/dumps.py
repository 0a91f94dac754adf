"""Writes dumps as CANN does. It spells protobuf's wire format out, so as to share nothing with the
reader."""

import numpy as np

ND, NC1HWC0 = 2, 3
_TYPES = {"float32": 1, "float16": 2, "int32": 7, "float64": 12, "uint16": 27}  # the last: bfloat16


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def native(inputs, outputs, node="net/node", layout=ND, padding=0, dims=None, size=None):
    """The bytes of a file. `dims` and `size` make every tensor's description lie."""
    header, data = field(1, b"2.0") + field(2, 1766000000000000), b""
    for number, size_field, arrays in ((4, 5, inputs), (3, 6, outputs)):
        for array in map(np.asarray, arrays):
            shape = field(1, b"".join(map(varint, array.shape if dims is None else dims)))
            described = field(1, _TYPES[array.dtype.name]) + field(2, layout) + field(3, shape)
            described += field(size_field, array.nbytes + padding if size is None else size)
            header += field(number, described)
            data += array.tobytes() + padding * b"\xff"
    header += field(6, node.encode())
    return len(header).to_bytes(8, "little") + header + data
