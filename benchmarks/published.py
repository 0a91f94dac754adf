"""The vendor's published timings beside the model's: ./bazelw run //benchmarks:published"""

from __future__ import annotations

import ctypes
from typing import NamedTuple

from benchmarks import library
from samebits.base import screen


class Row(NamedTuple):
    kernel: str
    variant: str
    published: float  # microseconds
    modelled: float
    fitted: bool  # whether a parameter of the model was chosen from this row

    @property
    def error(self) -> float:
        return self.modelled / self.published - 1


def _model(function: str, *arguments: object) -> list[float]:
    """Microseconds in all, and on the vector pipe."""
    prediction = (ctypes.c_double * 2)()
    getattr(library.load(), function)(*arguments, prediction)
    return [seconds * 1e6 for seconds in prediction]


def _read(
    tile: tuple[int, int],
    shape: tuple[int, int] = (12288, 12288),
    parts: int = 1,
    repeats: int = 1,
    shared: bool = False,
) -> float:
    return _model("model_read", (ctypes.c_uint32 * 7)(*shape, *tile, parts, repeats, shared))[0]


def rows() -> list[Row]:
    one_core, small, large = (
        _model("model_add", cores, tile, 1, 0)
        for cores, tile in ((1, 4096), (64, 4096), (64, 21760))
    )
    passes, fused, short_passes, short_fused = (
        _model("model_gelu", *size, in_registers)
        for size in ((64, 8192**2), (1, 409600))
        for in_registers in (0, 1)
    )
    launch = _model("model_empty", 1)[0]
    return [
        Row("Add", "1 core, tile 4096, one buffer", 8924.0, one_core[0], True),
        Row("Add", "tile 4096, one buffer", 310.5, small[0], False),
        Row("Add", "tile 21760, one buffer", 251.7, large[0], False),
        Row("Add", "tile 21760, two buffers", 247.7, _model("model_add", 64, 21760, 2, 0)[0], True),
        Row(
            "Add",
            "the same, inputs bypass L2",
            182.0,
            _model("model_add", 64, 21760, 2, 1)[0],
            False,
        ),
        Row("Read", "1 block of 128 B a transfer", 884.1, _read((1, 64)), True),
        Row("Read", "64 blocks of 128 B", 208.6, _read((64, 64)), True),
        Row("Read", "64 blocks of 2048 B", 188.5, _read((64, 1024)), False),
        Row("Read", "the same, rows of 12287", 192.1, _read((64, 1024), (12288, 12287)), False),
        Row("Read", "4 times, whole", 741.6, _read((64, 1024), repeats=4), False),
        Row("Read", "4 times, by quarters", 355.0, _read((64, 1024), parts=4, repeats=4), False),
        Row(
            "Read",
            "all cores the same 8 MiB, past L2",
            342.3,
            _read((128, 64), (8192, 512), shared=True),
            False,
        ),
        Row("GELU", "passes through the buffer", 351.5, passes[0], False),
        Row("GELU", "in registers", 348.9, fused[0], False),
        Row("Short", "GELU on 1 core, through the buffer", 69.2, short_passes[0], False),
        Row("Short", "GELU on 1 core, in registers", 25.3, short_fused[0], False),
        Row("Short", "trait, less its vector time", 2.08, _model("model_trait", 1, 1)[0], False),
        Row(
            "Short", "trait's loads of 160 KiB", 1.08, _model("model_trait", 1, 0)[0] - launch, True
        ),
        Row(
            "Short", "trait's store of 80 KiB", 0.46, _model("model_trait", 0, 1)[0] - launch, True
        ),
        Row("Empty", "1 block", 1.22, launch, True),
        Row("Empty", "32 blocks", 1.56, _model("model_empty", 32)[0], True),
        Row("Empty", "64 blocks", 2.17, _model("model_empty", 64)[0], True),
        Row("Vector pipe", "Add, tile 4096", 15.47, small[1], True),
        Row("Vector pipe", "Add, tile 21760", 11.12, large[1], True),
        Row("Vector pipe", "GELU, passes through the buffer", 147.9, passes[1], False),
        Row("Vector pipe", "GELU, in registers", 66.28, fused[1], False),
    ]


def table(found: list[Row]) -> str:
    header = ["Kernel", "Variant", "Published, µs", "Modelled, µs", "Error", "Fitted to"]
    cells = [(*row[:4], f"{row.error:+.0%}", "yes" if row.fitted else "no") for row in found]
    return screen.as_markdown(header, cells)


if __name__ == "__main__":
    print(table(rows()))
