"""Makes a user's arrays into the bits of one call, or says why they are none."""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

import numpy as np

from samebits.bits.formats import FORMATS, Array, Format, element_count
from samebits.bits.pieces import Piece, part, pieces
from samebits.errors import SamebitsError
from samebits.runtime import native

MAX_ELEMENTS = 1 << 27
# The references take some tens of bytes for each element, so they get this many at a time.
PIECE_ELEMENTS = 1 << 19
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


class Operands:
    """Two inputs, and perhaps a result. Raises SamebitsError if they do not fit the op."""

    def __init__(self, op: native.Op, given: Sequence[Named], dtype: str | None) -> None:
        if dtype not in (None, *native.DTYPES):
            raise SamebitsError(f"Unknown dtype {dtype!r}. Use {', '.join(native.DTYPES)}.")
        if dtype == "bfloat16":
            given = [narrowed(one) if one.array.dtype.name == "float32" else one for one in given]
        self.form = _common_format(op, given, dtype)
        self.shape = _output_shape(op, *given[:2])
        self._arrays = [one.array for one in given[:2]]
        self._arrays += [_shaped(result, self.shape) for result in given[2:]]

    def in_pieces(self) -> Iterator[tuple[Piece, list[Array]]]:
        """Each piece of the result, with the bits of each array there."""
        for piece in pieces(self.shape, PIECE_ELEMENTS):
            yield piece, [self.form.raw_bits(part(a, piece, len(self.shape))) for a in self._arrays]
