"""The kernel library's C interface (kernels/runtime/samebits.h), through ctypes."""

from __future__ import annotations

import ctypes
import functools
import os
import re
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence

from samebits.building import libraries
from samebits.errors import SamebitsError
from samebits.reports import listed
from samebits.runtime import structs
from samebits.runtime.semantics import RULE_SETS

# In the order of the C interface.
DTYPES = ("float32", "float16", "bfloat16", "int32")
BACKENDS = ("sim", "sim-checked", "npu")


class Op(NamedTuple):
    name: str
    inputs: tuple[str, str]
    output: str
    dtypes: tuple[str, ...]
    broadcasts: bool  # if not, the second input is shaped as the first or has one element
    is_default: bool  # if not, TensorFlow's op is taken over only on request


def load(path: Path, mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path), mode)
    except OSError as error:
        raise SamebitsError(
            f"Cannot load {path}: {error}. Reinstall samebits with this machine's C++ compiler."
        ) from error


def never_free(table: object) -> None:
    """Keeps a table alive for good: TensorFlow's threads may write to it as Python shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(table))


def invoke(function: ctypes._NamedFuncPointer, *arguments: object) -> None:
    """Calls a C function whose last parameter takes an error, and raises that as SamebitsError."""
    error = structs.Error()
    if function(*arguments, ctypes.byref(error)) != 0:
        raise SamebitsError(error.message.decode(errors="replace"))


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    """Builds it if need be. Raises SamebitsError if it cannot be built or loaded."""
    # Global, because the glue finds the C interface among the symbols that are loaded already.
    loaded = load(libraries.kernel_library(), ctypes.RTLD_GLOBAL)
    loaded.samebits_sim_isa.restype = ctypes.c_char_p
    loaded.samebits_struct_sizes.restype = ctypes.POINTER(ctypes.c_uint64)
    for mirror, size in zip(structs.MIRRORS, loaded.samebits_struct_sizes()):
        structs.require_size(mirror, size)
    isa = os.environ.get("SAMEBITS_SIM_ISA")
    if isa:
        try:
            invoke(loaded.samebits_set_sim_isa, os.fsencode(isa))
        except SamebitsError as error:
            raise SamebitsError(f"SAMEBITS_SIM_ISA: {error}") from None
    return loaded


def sim_isa() -> str:
    return str(library().samebits_sim_isa().decode())


@functools.lru_cache(maxsize=None)
def ops() -> dict[str, Op]:
    """The one list of ops, in its order."""
    found: dict[str, Op] = {}
    op = structs.Op()
    while library().samebits_op(len(found), ctypes.byref(op)):
        found[op.name.decode()] = Op(
            op.name.decode(),
            (op.inputs[0].decode(), op.inputs[1].decode()),
            op.output.decode(),
            tuple(dtype for bit, dtype in enumerate(DTYPES) if op.dtypes >> bit & 1),
            bool(op.broadcasts),
            bool(op.is_default),
        )
    return found


def op_index(op: str) -> int:
    return list(ops()).index(op)


def op_mask(names: Iterable[str]) -> int:
    """Bit n stands for op n."""
    return sum(1 << op_index(name) for name in set(names))


def in_order(names: Iterable[str]) -> list[str]:
    """Those ops, once each, as the list has them."""
    wanted = set(names)
    return [op for op in ops() if op in wanted]


def op_named(name: str, usage: str = "") -> Op:
    """However a user spells it: "Relu6Grad", "relu6grad" or "relu6_grad". `usage` ends the
    SamebitsError for any other name."""
    for op in ops().values():
        if op.name.lower() == name.lower().replace("_", ""):
            return op
    raise SamebitsError(f"Unknown op {name!r}. Choose {listed(ops(), 'or')}. {usage}".strip())


def op_of_type(node_type: str) -> Op | None:
    """The op that a node of this type is, under TensorFlow's name or under ours."""
    return next((op for op in ops().values() if node_type in (op.name, own_name(op.name))), None)


def own_name(op: str) -> str:
    """The name of our own op for one of TensorFlow's. It is the same in TensorFlow and in CANN."""
    return f"Samebits{op}"


def snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


def describe_call(op: str, dtype: str, semantics: str, *shapes: Sequence[int]) -> structs.Call:
    """A call with no memory yet, on the simulator."""
    call = structs.Call(op_index(op), DTYPES.index(dtype), RULE_SETS.index(semantics))
    for index, shape in enumerate(shapes):
        call.inputs[index] = structs.Input(None, (ctypes.c_int64 * len(shape))(*shape), len(shape))
    return call


def output_shape(op: str, x: Sequence[int], y: Sequence[int]) -> tuple[int, ...]:
    """Raises SamebitsError, naming both shapes, if the op refuses them."""
    call = describe_call(op, ops()[op].dtypes[0], RULE_SETS[0], x, y)
    dims = (ctypes.c_int64 * max(len(x), len(y)))()
    rank = ctypes.c_int32()
    invoke(library().samebits_output_shape, ctypes.byref(call), dims, ctypes.byref(rank))
    return tuple(dims[: rank.value])
