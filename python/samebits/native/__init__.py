"""Building and loading the C++. This module is the kernel library's C interface
(kernels/runtime/samebits.h), through ctypes.
"""

from __future__ import annotations

import ctypes
import functools
import os
import re
from pathlib import Path
from typing import Iterable, NamedTuple, Sequence, Union

from samebits.base import settings
from samebits.base.errors import SamebitsError
from samebits.base.screen import listed
from samebits.base.settings import Settings
from samebits.base.terms import DTYPES, RULE_SETS
from samebits.native import libraries, structs

ALL = "all"
# How a user names ops: "all", names with commas between them, or a list of names.
OpNames = Union[str, Iterable[str]]


class Op(NamedTuple):
    name: str
    inputs: tuple[str, str]
    output: str
    dtypes: tuple[str, ...]
    broadcasts: bool  # if not, the second input is shaped as the first or has one element
    is_default: bool  # if not, TensorFlow's op is taken over only on request
    is_gate: bool  # the gradient of a rectifier; if not, XLA's rules for it are TensorFlow's
    may_be_fused: bool  # by CANN, into a form that hides NaN


def load(path: Path, mode: int = ctypes.RTLD_LOCAL) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path), mode)
    except OSError as error:
        raise SamebitsError(
            f"Cannot load {path}: {error}. Reinstall samebits with this machine's C++ compiler."
        ) from error


def invoke(function: ctypes._NamedFuncPointer, *arguments: object) -> None:
    """Calls a C function whose last parameter takes an error, and raises that as SamebitsError."""
    error = structs.Error()
    if function(*arguments, ctypes.byref(error)) != 0:
        raise SamebitsError(error.message.decode(errors="replace"))


@functools.lru_cache(maxsize=None)
def library() -> ctypes.CDLL:
    """Builds it if need be. Raises SamebitsError if it cannot be built or loaded."""
    # The library's symbols are made global, because the glue looks for the C interface among those
    # that are loaded already.
    loaded = load(libraries.kernel_library(), ctypes.RTLD_GLOBAL)
    loaded.samebits_sim_isa.restype = ctypes.c_char_p
    loaded.samebits_audit_news_flag.restype = ctypes.c_void_p
    loaded.samebits_audit_take_news.restype = ctypes.c_void_p
    loaded.samebits_struct_sizes.restype = ctypes.POINTER(ctypes.c_uint64)
    for mirror, size in zip(structs.MIRRORS, loaded.samebits_struct_sizes()):
        structs.require_size(mirror, size)
    isa = settings.current().sim_isa
    if isa:
        try:
            invoke(loaded.samebits_set_sim_isa, os.fsencode(isa))
        except SamebitsError as error:
            raise SamebitsError(f"{settings.OWN_VARIABLES['sim_isa']}: {error}") from None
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
            bool(op.is_gate),
            bool(op.may_be_fused),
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


def ops_named(names: OpNames) -> list[str]:
    """In the order of the list of ops. Raises SamebitsError for no name, or an unknown one."""
    parts = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    words = re.findall(r"[^,\s]+", ",".join(map(str, parts)))
    if not words:
        raise SamebitsError(f"No op is named. Choose from {listed(ops())}, or say {ALL}.")
    usage = f"Put commas between several, or say {ALL}."
    named = [op_named(word, usage).name for word in words if word.lower() != ALL]
    return list(ops()) if len(named) < len(words) else in_order(named)


def default_ops() -> list[str]:
    return [op.name for op in ops().values() if op.is_default]


def gates() -> list[str]:
    return [op.name for op in ops().values() if op.is_gate]


def chosen_ops(chosen: Settings) -> list[str]:
    """The ops of TensorFlow's that are to run on our kernels."""
    default = default_ops()
    try:
        return ops_named(chosen.ops or default)
    except SamebitsError as error:
        # A bad --ops or ops= was refused earlier, so the fault is in the environment variable.
        raise SamebitsError(f"{settings.OWN_VARIABLES['ops']}: {error}") from None


def audited_ops(chosen: Settings) -> list[str]:
    """Those that an audit or a scan examines: all, unless the user has named some."""
    return chosen_ops(chosen) if chosen.ops else list(ops())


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
