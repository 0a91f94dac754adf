"""The timing model of the 950 (kernels/sim/timing)."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

from samebits import native
from samebits.base.errors import SamebitsError
from samebits.native import structs
from samebits.tools.bench.suite import BenchCase

CHIPS = ("950PR", "950DT")
# The seconds that a byte of tiling data may cost. The vendor says only that the copy of a struct is
# a matter of microseconds, so results are given at both ends: nothing, and 1 µs for 496 bytes.
TILING_COSTS = (0.0, 1e-6 / 496)


class Conditions(NamedTuple):
    chip: str = "950PR"
    inputs_in_l2: bool = False
    cache_hints: bool = True
    part: structs.Chip | None = None  # its cores and buffers, if not those of the 64-core part


class Prediction(NamedTuple):
    seconds: float
    # For any kernel: see Bounds in kernels/sim/timing/model.h.
    rated_seconds: float
    memory_limit_seconds: float
    floor_seconds: float
    tiling_bytes: float

    def charged(self, seconds_per_byte: float) -> float:
        """The seconds, with the fetching of the tiling data."""
        return self.seconds + seconds_per_byte * self.tiling_bytes


def predict(case: BenchCase, conditions: Conditions) -> Prediction:
    return _predict(native.library().samebits_predict, case, conditions)


def predict_baseline(case: BenchCase, conditions: Conditions) -> Prediction | None:
    """For the vendor's design. None for an op or a shape that kernels/baseline does not cover."""
    try:
        return _predict(native.library().samebits_predict_baseline, case, conditions)
    except SamebitsError:
        return None


def _predict(function: Any, case: BenchCase, conditions: Conditions) -> Prediction:
    call = native.describe_call(case.op, case.dtype, case.semantics, case.x, case.y)
    if conditions.part is not None:
        call.chip = conditions.part
    flags = structs.Conditions(
        CHIPS.index(conditions.chip), conditions.inputs_in_l2, conditions.cache_hints
    )
    prediction = structs.Prediction()
    native.invoke(function, ctypes.byref(call), flags, prediction)
    return Prediction(*prediction)
