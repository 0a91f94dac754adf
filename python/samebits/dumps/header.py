"""The fields of a native dump's header that we read, as a protobuf message.

The numbers are those of the message DumpData, in dump_data.proto of CANN's runtime.
"""

from __future__ import annotations

import functools
from typing import Any

from samebits.runtime import installed

DTYPES = {1: "float32", 2: "float16", 7: "int32", 27: "bfloat16"}
OTHER_DTYPES = {12: "float64", 16: "complex64", 17: "complex128"}
# These only name the axes of a row-major tensor. The others cut it into padded blocks.
PLAIN_LAYOUTS = {
    0: "NCHW", 1: "NHWC", 2: "ND", 14: "CHWN", 16: "HWCN", 27: "NDHWC", 30: "NCDHW", 31: "DHWCN",
    34: "CN", 35: "NC", 36: "DHWNC", 47: "NCL",
}  # fmt: skip
BLOCKED_LAYOUTS = {3: "NC1HWC0", 4: "FRACTAL_Z", 29: "FRACTAL_NZ", 32: "NDC1HWC0"}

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
def message_class() -> Any:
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
    # The second is protobuf 3's, which TensorFlow 1.15 and 2.6 have.
    make = getattr(message_factory, "GetMessageClass", None)
    return (make or message_factory.MessageFactory(pool).GetPrototype)(
        pool.FindMessageTypeByName("Header")
    )
