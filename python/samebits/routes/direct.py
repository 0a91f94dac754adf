"""The direct route (kernels/runtime/npu/npu.h): our kernels on the NPU, through ACL.

Users import this as `samebits.direct`, to ask which chip there is and to time our kernels on it.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
from typing import Any, NamedTuple, Sequence

from samebits import native
from samebits.base import child
from samebits.base.errors import SamebitsError
from samebits.base.terms import RULE_SETS, validated
from samebits.native import cann, libraries, structs
from samebits.routes.route import Route, RouteInfo
from samebits.routes.runners import Runner

__all__ = ["Chip", "attach", "chip", "chip_from_child", "time_on_device"]


class Chip(NamedTuple):
    """As ACL reports it."""

    soc_name: str
    vector_cores: int
    ub_bytes: int
    l2_bytes: int
    device_id: int

    def route(self) -> RouteInfo:
        """As a report names it. An imitation of ACL says so in its name, and counts as no NPU."""
        backend = "stand-in" if "stand-in" in self.soc_name else "npu"
        return RouteInfo("direct", backend, f"{self.soc_name}, device {self.device_id}")


def _require_cann() -> None:
    try:
        cann.require()
    except SamebitsError as error:
        raise SamebitsError(
            f"The NPU was asked for. {error}. Without an NPU, use SAMEBITS_BACKEND=sim."
        ) from None


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL:
    _require_cann()
    path = libraries.direct_library()
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        raise cann.load_error(error) from error
    atexit.register(library.samebits_npu_close)
    return library


def attach() -> None:
    """Puts the NPU behind the backend `npu`. The first launch opens it, so a process that never
    launches holds no device.

    Raises:
        SamebitsError: CANN is missing, or the kernels cannot be built or loaded.
    """
    native.library().samebits_attach_npu(_library().samebits_npu_run)


@functools.lru_cache(maxsize=None)
def chip() -> Chip:
    """Opens the NPU that ASCEND_DEVICE_ID names.

    Returns:
        Its name, number, cores and buffers.

    Raises:
        SamebitsError: It is not an Ascend 950 that runs a trial kernel.
    """
    npu = structs.Npu()
    native.invoke(_library().samebits_npu_open, ctypes.byref(npu))
    name = npu.soc_name.decode(errors="replace")
    return Chip(name, npu.chip.vector_cores, npu.chip.ub_bytes, npu.chip.l2_bytes, npu.device_id)


def chip_from_child() -> Chip:
    """As `chip()` in its result and errors, but leaves this process clear of CANN."""
    _require_cann()
    libraries.direct_library()  # here, where the user sees why it takes a while
    return child.ask("Opening the NPU", chip, fix=cann.DRIVER_FIX)


def time_on_device(
    op: str,
    dtype: str,
    semantics: str,
    x_shape: Sequence[int],
    y_shape: Sequence[int],
    repeats: int,
    cache_hints: bool | None = None,
) -> list[float]:
    """Times launches on the NPU, between two ACL events, with no copy in them.

    Each follows a launch on the same buffers, so tensors that fit in L2 start there.

    Args:
        op: TensorFlow's name for it, such as "MulNoNan".
        dtype: Such as "float32".
        semantics: The rule set, "tensorflow" or "cann".
        x_shape: Of the first input.
        y_shape: Of the second.
        repeats: How many launches to time.
        cache_hints: Whether inputs that are read once bypass L2. By default, their size decides.

    Returns:
        The seconds of each.

    Raises:
        ValueError: There is no such kernel or rule set, or `repeats` is not positive.
        SamebitsError: The shapes do not fit, or the NPU failed.
    """
    if op not in native.ops() or dtype not in native.ops()[op].dtypes:
        raise ValueError(f"There is no {op!r} kernel for {dtype!r}.")
    if not 0 < repeats < 2**31:
        raise ValueError(f"repeats must be a positive 32-bit number, not {repeats}.")
    call = native.describe_call(op, dtype, validated(semantics), x_shape, y_shape)
    seconds, hints = (ctypes.c_double * repeats)(), (None, False, True).index(cache_hints)
    native.invoke(_library().samebits_npu_time, ctypes.byref(call), hints, repeats, seconds)
    return list(seconds)


class DirectRoute(Route):
    name = "direct"
    needs = ("CANN", "chip")
    uses_npu = True

    def prepare(self) -> RouteInfo:
        return chip_from_child().route()

    def diagnose(self) -> str:
        found = chip_from_child()
        return (
            f"{found.route()}: a trial kernel ran; {found.vector_cores} vector cores, "
            f"{found.ub_bytes:,} bytes of unified buffer, {found.l2_bytes:,} of L2"
        )

    def start(self) -> None:
        attach()
        super().start()

    def describe(self) -> RouteInfo:
        return chip().route()

    def run_chained(self, runner: Runner, op: str, x: Any, y: Any) -> Any:
        """Not through the glue, which would copy the first result to the host and back."""
        call, result = native.describe_call(op, "float32", RULE_SETS[0], x.shape, y.shape), x.copy()
        call.inputs[0].data, call.inputs[1].data = x.ctypes.data, y.ctypes.data
        call.output = result.ctypes.data
        native.invoke(_library().samebits_npu_run_chained, ctypes.byref(call))
        return result
