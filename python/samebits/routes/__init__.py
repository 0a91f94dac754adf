"""The three ways in which the kernels can run, behind one interface. Imports no TensorFlow."""

from __future__ import annotations

import contextlib
import threading

from samebits.base import child
from samebits.base.errors import SamebitsError
from samebits.base.settings import OWN_VARIABLES, Settings, current
from samebits.base.terms import BACKENDS
from samebits.native import cann
from samebits.routes.adapter.route import AdapterRoute
from samebits.routes.direct import DirectRoute
from samebits.routes.route import Route, SimulatorRoute
from samebits.tf import adapters, installed

_lock = threading.RLock()
_started: Route | None = None


def choose(settings: Settings) -> Route:
    """By the backend and what is installed. Raises SamebitsError for an unknown backend."""
    wanted = settings.backend or "auto"
    if wanted not in ("auto", *BACKENDS):
        raise SamebitsError(
            f"Unknown {OWN_VARIABLES['backend']} {wanted!r}. Unset it, or use auto, "
            f"{', '.join(BACKENDS)}."
        )
    adapter = adapters.find() if wanted in ("auto", "npu") else None
    if adapter is not None:
        return AdapterRoute(settings, adapter)
    if wanted == "npu":
        return DirectRoute(settings, wanted)
    return SimulatorRoute(settings, "sim" if wanted == "auto" else wanted)


def refuse_to_pass_over_a_chip(settings: Settings) -> None:
    """For a check, whose pass on the simulator could be taken for one on this machine's NPU."""
    if settings.backend not in ("", "auto") or choose(settings).uses_npu:
        return
    count = 0
    if cann.is_configured() and not cann.has_driver():
        with contextlib.suppress(SamebitsError):  # CANN can be installed without an NPU.
            _, count = child.ask("Asking ACL for the NPUs", cann.npus)
    if count or cann.has_driver():
        raise SamebitsError(
            "This machine has an NPU but no adapter, so the check would run on the simulator and "
            "say nothing of the chip. Set SAMEBITS_BACKEND=npu to check the chip, or "
            "SAMEBITS_BACKEND=sim to check the simulator."
        )


def started(settings: Settings | None = None) -> Route:
    """This process's one route. The first call starts it, by default as the environment says."""
    global _started
    if _started is None:
        # TensorFlow is imported outside the lock, because under `samebits run` its import calls
        # this function again.
        installed.tensorflow()
        with _lock:
            if _started is None:
                route = choose(settings or current())
                route.start()
                _started = route
    return _started
