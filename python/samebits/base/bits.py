"""Numbers as raw bits. Parity needs those, because NumPy has no bfloat16 and == forgives -0."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple, Sequence, Tuple

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
else:
    Array = np.ndarray


class Format(NamedTuple):
    name: str
    size: int  # in bytes
    fraction_bits: int  # 0 for anything but a float

    @property
    def bits(self) -> Any:
        """The unsigned NumPy type that holds the bits."""
        return np.dtype(f"u{self.size}").type

    @property
    def is_float(self) -> bool:
        return self.fraction_bits != 0

    @property
    def sign(self) -> int:
        return 1 << (8 * self.size - 1)

    @property
    def min_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def infinity(self) -> int:
        return self.sign - self.min_normal

    @property
    def one(self) -> int:
        return self.sign // 2 - self.min_normal

    def raw_bits(self, array: Array) -> Array:
        """Of an array of any type of this size, in either byte order."""
        bits = array.view(self.bits)
        return bits if array.dtype.isnative else bits.byteswap()

    def magnitude(self, bits: Array) -> Array:
        return np.asarray(bits & self.bits(self.sign - 1))

    def is_nan(self, bits: Array) -> Array:
        return np.asarray((self.magnitude(bits) > self.bits(self.infinity)) & self.is_float)

    def is_subnormal(self, bits: Array) -> Array:
        size = self.magnitude(bits)
        return np.asarray((size != 0) & (size < self.bits(self.min_normal)))

    def decode(self, bits: Array) -> Array:
        """The numbers, exactly. The 16-bit floats come as float32."""
        bits = np.asarray(bits, self.bits)
        if self.name == "bfloat16":
            return np.asarray(bits.astype(np.uint32) << np.uint32(16)).view(np.float32)
        numbers = bits.view(self.name)
        return numbers.astype(np.float32) if self.name == "float16" else numbers

    def encode(self, numbers: object) -> Array:
        """The bits, rounded to nearest even; bfloat16 is rounded by way of float32."""
        with np.errstate(all="ignore"):
            if self.name != "bfloat16":
                return np.asarray(numbers).astype(self.name).view(self.bits)
            wide = np.asarray(numbers, np.float32)
            bits = wide.view(np.uint32)
            rounded = (
                bits + np.uint32(0x7FFF) + (bits >> np.uint32(16) & np.uint32(1))
            ) >> np.uint32(16)
        return np.where(np.isnan(wide), np.uint16(0x7FC0), rounded.astype(np.uint16))

    def show(self, bits: int) -> str:
        """Such as "0x80000000 (-0.0)"."""
        return f"0x{int(bits):0{2 * self.size}x} ({self.decode(np.array(bits, self.bits))[()]!s})"


FORMATS = {
    found.name: found
    for found in (
        Format("float32", 4, 23),
        Format("float16", 2, 10),
        Format("bfloat16", 2, 7),
        Format("float64", 8, 52),
        Format("int32", 4, 0),
    )
}


def element_count(shape: Sequence[int]) -> int:
    return functools.reduce(operator.mul, shape, 1)


def bits_of(array: Array) -> tuple[Array, Format]:
    """The bits of an array of real numbers or booleans, in either byte order."""
    dtype = array.dtype
    if dtype.name not in FORMATS and dtype.kind not in "biu":
        raise TypeError(f"Cannot compare the bits of {dtype.name} values; only numbers have them.")
    found = FORMATS.get(dtype.name) or Format(dtype.name, dtype.itemsize, 0)
    return found.raw_bits(array), found


Piece = Tuple[slice, ...]


def pieces(shape: Sequence[int], max_elements: int) -> Iterator[Piece]:
    """Cuts an array of that shape, in row-major order. A piece names no axis that it has whole."""
    if element_count(shape) <= max_elements:
        yield ()
        return
    axis = next(a for a in range(len(shape)) if element_count(shape[a + 1 :]) <= max_elements)
    step = max_elements // element_count(shape[axis + 1 :])
    for outer in np.ndindex(*shape[:axis]):
        for start in range(0, shape[axis], step):
            yield (*(slice(at, at + 1) for at in outer), slice(start, start + step))


def part(array: Array, piece: Piece, rank: int) -> Array:
    """Of an array that broadcasts to the whole result, which has that rank. It is a view."""
    ranges = zip(piece[max(rank - array.ndim, 0) :], array.shape)
    index: Any = (*(slice(None) if size == 1 else indices for indices, size in ranges), ...)
    return array[index]
