"""Makes a user's arrays, or files of arrays, into one call, or says why they are none."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

from samebits import native
from samebits.base import files
from samebits.base.bits import FORMATS, Array, Format, element_count
from samebits.base.errors import SamebitsError
from samebits.base.terms import DTYPES
from samebits.ops.values import Case
from samebits.tools.check.judge import Call

MAX_ELEMENTS = 1 << 27
MAX_ARRAY_BYTES = 4 * MAX_ELEMENTS
WIDENED_HINT = (
    "Every value fits bfloat16. If the vendor's converter widened it, add --dtype bfloat16."
)


class Named(NamedTuple):
    source: str  # for messages
    array: Array


def _format_of(given: Named, op: native.Op, dtype: str | None) -> Format:
    stored = given.array.dtype
    is_raw = stored.kind in "uV" or stored.name == "int16"
    if dtype is not None and is_raw and stored.itemsize == FORMATS[dtype].size:
        name = dtype
    else:  # The .npy format has no bfloat16, so ml_dtypes saves it as two opaque bytes.
        name = "bfloat16" if (stored.kind, stored.itemsize) == ("V", 2) else stored.name
    if dtype not in (None, name):
        raise SamebitsError(f"{given.source} holds {name}, which cannot be read as {dtype} bits.")
    if name not in op.dtypes:
        fix = "If these are raw bits, name their type with --dtype" if is_raw else "Convert it"
        raise SamebitsError(
            f"{given.source} holds {name}, and {op.name} takes {', '.join(op.dtypes)}. {fix}."
        )
    return FORMATS[name]


def _common_format(op: native.Op, given: Sequence[Named], dtype: str | None) -> Format:
    first, *others = (_format_of(one, op, dtype) for one in given)
    for other, form in zip(given[1:], others):
        if form != first:
            raise SamebitsError(
                f"{given[0].source} holds {first.name} and {other.source} holds {form.name}. "
                f"{op.name} needs one type throughout."
            )
    return first


def _output_shape(op: native.Op, x: Named, y: Named) -> tuple[int, ...]:
    try:
        shape = native.output_shape(op.name, x.array.shape, y.array.shape)
    except SamebitsError as error:
        raise SamebitsError(f"{x.source} and {y.source}: {error}") from None
    if element_count(shape) > MAX_ELEMENTS:
        raise SamebitsError(
            f"{x.source} and {y.source} give a result of shape {list(shape)}, which is too large. "
            f"Check at most {MAX_ELEMENTS:,} elements at a time."
        )
    return shape


def _shaped(result: Named, shape: tuple[int, ...]) -> Array:
    # A dump from a device is often flat.
    if result.array.shape not in (shape, (element_count(shape),)):
        raise SamebitsError(
            f"{result.source} has shape {list(result.array.shape)}, and these inputs give "
            f"{list(shape)}."
        )
    return result.array.reshape(shape)


def _halves(array: Array) -> Array:
    """A view of float32 numbers, with the low and the high 16 bits of each on a last axis."""
    bits = FORMATS["float32"].raw_bits(np.ascontiguousarray(array))
    return bits.view(np.uint16).reshape(*array.shape, 2)


def could_be_widened(given: Sequence[Named]) -> bool:
    """Whether all are float32 that holds only bfloat16 numbers."""
    return all(a.dtype.name == "float32" and not _halves(a)[..., 0].any() for _, a in given)


def narrowed(given: Named) -> Named:
    """The bfloat16 that this float32 array was widened from."""
    if not could_be_widened([given]):
        raise SamebitsError(
            f"{given.source} holds float32 values that bfloat16 lacks, so it is no widened "
            "bfloat16. samebits never rounds your data."
        )
    return Named(given.source, _halves(given.array)[..., 1].view("V2"))


def as_call(op: native.Op, given: Sequence[Named], dtype: str | None) -> tuple[Call, list[Array]]:
    """From two inputs and perhaps a result, the call, and a list with the bits of that result.

    Raises SamebitsError if they do not fit the op.
    """
    if dtype not in (None, *DTYPES):
        raise SamebitsError(f"Unknown dtype {dtype!r}. Use {', '.join(DTYPES)}.")
    if dtype == "bfloat16":
        given = [narrowed(one) if one.array.dtype.name == "float32" else one for one in given]
    form, (x, y, *results) = _common_format(op, given, dtype), given
    shape = _output_shape(op, x, y)
    case = Case(f"{x.source} and {y.source}", form.raw_bits(x.array), form.raw_bits(y.array))
    return Call(op, form, case), [form.raw_bits(_shaped(result, shape)) for result in results]


def read_files(op: native.Op, paths: Sequence[Path], result: Path | None) -> list[Named]:
    """The two inputs, and then the result if there is one."""
    given = _read_inputs(op, paths)
    if result is not None and given[2:]:
        raise SamebitsError(f"There are two results: {given[2].source} and {result}. Give one.")
    return given if result is None else [*given, _read_npy(result)]


def _read_npy(path: Path) -> Named:
    return Named(str(path), files.read_npy(path, MAX_ARRAY_BYTES))


def _read_inputs(op: native.Op, paths: Sequence[Path]) -> list[Named]:
    """The two inputs, and then the result if an archive holds one."""
    if len(paths) == 2:
        return [_read_npy(path) for path in paths]
    if len(paths) != 1 or paths[0].suffix == ".npy":
        raise SamebitsError(
            f"{op.name} takes {' and '.join(op.inputs)}: give two .npy files or one .npz. "
            "A result goes after --result."
        )
    arrays = files.read_npz(paths[0], 3 * MAX_ARRAY_BYTES)
    # Inputs are found by name and not by order, since swapped inputs would give a wrong answer and
    # no error.
    for names in (op.inputs, ("x", "y"), ("x1", "x2"), ("arr_0", "arr_1")):
        if all(name in arrays for name in names):
            others = [name for name in arrays if name not in names]
            # The vendor calls a result y, and numpy.savez numbers the arrays that have no name.
            if others[1:] or not {*others} <= {"result", op.output, "y", "arr_0", "arr_2"}:
                raise SamebitsError(
                    f"{paths[0]} holds {others} beside the inputs, which would go unexamined. Keep "
                    "at most one, and name it result."
                )
            return [Named(f"{paths[0]} ({name})", arrays[name]) for name in (*names, *others)]
    raise SamebitsError(
        f"{paths[0]} holds {list(arrays)}. Name the inputs {' and '.join(op.inputs)}, as in "
        f"numpy.savez(file, {op.inputs[0]}=..., {op.inputs[1]}=...)."
    )
