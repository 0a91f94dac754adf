"""`samebits doctor`: what is installed, which route will be used, and what to fix.

One function examines each topic. It describes what it found, or raises SamebitsError with the fix.
"""

from __future__ import annotations

import functools
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable, NamedTuple

from samebits import routes
from samebits.base import child, screen
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.native import cache, cann, toolchain
from samebits.routes.adapter import package
from samebits.tf import adapters, installed

_EVERY_ROUTE_NEEDS = ("TensorFlow", "compiler", "cache", "route")


class Caution(SamebitsError):
    """Something to know that is not in the way."""


@functools.lru_cache(maxsize=None)
def _installed() -> tuple[str, dict[str, int]]:
    fix = "Reinstall it in a fresh environment, with pip install."
    return child.ask("Importing TensorFlow", installed.version_and_devices, fix=fix)


def _tensorflow() -> str:
    version = _installed()[0]
    if not installed.Facts(version).is_tested:
        raise SamebitsError(f"{version} is not supported. Install 1.15, 2.6.5, or 2.16 to 2.22.")
    return version


def _devices() -> str:
    kinds = _installed()[1]
    others = [kind for kind in kinds if kind != "CPU" and not kind.startswith("XLA_")]
    found = ", ".join(f"{count} x {kind}" for kind, count in kinds.items())
    if not others:
        return found
    return (
        f"{found}. On {screen.listed(others)} our ops run in host memory, and the rest stays there."
    )


def _host_compiler() -> str:
    command = toolchain.compiler()
    trial = ["-std=c++17", "-fsyntax-only", "-include", "optional", "-x", "c++", os.devnull]
    try:
        toolchain.run([*command, *trial], "an empty C++17 program")
    except SamebitsError as error:
        raise SamebitsError(f"{error}\nInstall a current g++, or set CXX to one.") from None
    banner = subprocess.run([*command, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    return banner.stdout.decode(errors="replace").partition("\n")[0] or command[0]


def _build_cache() -> str:
    folder = cache.root()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise SamebitsError(f"Cannot write to {folder}. Set SAMEBITS_CACHE to a writable folder.")
    return str(folder)


def _toolkit() -> str:
    home = cann.require()
    return f"{cann.version() or 'unknown version'} in {home}, with {cann.bisheng()}"


def _chip(settings: Settings) -> str:
    if not cann.is_configured():
        raise SamebitsError("Cannot look for one without CANN. Set that up first.")
    name, count = child.ask("Asking ACL for the NPUs", cann.npus, fix=cann.DRIVER_FIX)
    if not name.startswith("Ascend950"):
        raise SamebitsError(
            f"{name}, but the kernels are for the Ascend 950PR and 950DT only. "
            "SAMEBITS_BACKEND=sim runs them on the host."
        )
    device = routes.choose(settings).device_id()
    is_physical = device.endswith("(DEVICE_ID)")  # Only the driver can map that to its own numbers.
    if not is_physical and (not re.fullmatch("[0-9]+", device) or int(device) >= count):
        raise SamebitsError(
            f"{count} x {name}, and none is number {device!r}. Check ASCEND_DEVICE_ID and "
            "ASCEND_RT_VISIBLE_DEVICES against `npu-smi info`."
        )
    return f"{count} x {name}; using device {device}"


def _adapter() -> str:
    found = adapters.find()
    if found is None:
        return f"neither {adapters.BRIDGE} nor {adapters.DEVICE} is installed"
    needed = adapters.TENSORFLOW_FOR[found.name]
    try:
        fits = _installed()[0].startswith(f"{needed}.")
    except SamebitsError:
        fits = False
    if not fits:
        raise SamebitsError(
            f"{found.name} needs a working TensorFlow {needed}. Install that, or uninstall "
            f"{found.name} to use the direct route or the simulator."
        )
    return f"{found.name} in {found.folder}" + found.is_stand_in * " (a stand-in, not an NPU)"


def _operator_package(settings: Settings) -> str:
    if not cann.is_configured():
        raise SamebitsError("Cannot find or build it without CANN. Set that up first.")
    found = child.ask("Looking for the operator package", package.find, settings)
    if found:
        cautions = [f"{reason}." for reason in package.missing_ops(found).values()]
        if not package.serves_every_layout(found):
            cautions.append(
                "This CANN built it without format_match_mode FormatAgnostic. So next to a "
                "convolution, CANN compiles our kernels anew for each shape, which slows the first "
                "step. A newer CANN does not."
            )
        if cautions:
            raise Caution("\n".join([str(found), *cautions]))
        return str(found)
    missing = " and ".join(tool for tool in ("cmake", "make") if shutil.which(tool) is None)
    if missing:
        raise SamebitsError(f"Not built for this source and this CANN. Install {missing} first.")
    return "not built for this source and this CANN; the adapter route builds it on first use"


def _route(settings: Settings) -> str:
    route = routes.choose(settings)
    found = route.diagnose()
    if route.uses_npu or platform.machine() != "x86_64":
        return found
    if settings.sim_isa == "portable" or "avx2" not in Path("/proc/cpuinfo").read_text().split():
        raise Caution(
            f"{found}\nThe simulator runs without AVX2 here. Its results are the same, but it is "
            "several times slower than TensorFlow."
        )
    return found


class Line(NamedTuple):
    topic: str
    # "ok", "warning", "PROBLEM", or "unused" for a failure that this route does not mind.
    verdict: str
    text: str

    def __str__(self) -> str:
        head = f"{self.topic:<12}{self.verdict:<9}"
        lines = map(screen.printable, self.text.strip().expandtabs().splitlines())
        return head + f"\n{' ' * len(head)}".join(lines)


def _attempt(examine: Callable[[], str]) -> tuple[str, str]:
    """The verdict, if the route needs this topic, and the text."""
    try:
        return "ok", examine()
    except Caution as caution:
        return "warning", str(caution)
    except SamebitsError as error:
        return "PROBLEM", str(error)
    except Exception as error:
        # doctor is run on broken machines, so any failure becomes a line of its report.
        return "PROBLEM", f"Could not tell: {error!r}. Please report this."


def print_report(settings: Settings, version: str) -> bool:
    """Prints each line as it is known, whatever fails. True if nothing is in the route's way."""
    topics: dict[str, Callable[[], str]] = {
        "TensorFlow": _tensorflow,
        "devices": _devices,
        "compiler": _host_compiler,
        "cache": _build_cache,
        "CANN": _toolkit,
        "chip": lambda: _chip(settings),
        "adapter": _adapter,
        "package": lambda: _operator_package(settings),
        "route": lambda: _route(settings),
    }
    host = f"Python {platform.python_version()} at {sys.executable}, {platform.machine()}"
    print(Line("samebits", "ok", f"{version}, {host}"), flush=True)
    verdict, name = _attempt(lambda: routes.choose(settings).name)
    needed = _EVERY_ROUTE_NEEDS + (routes.choose(settings).needs if verdict == "ok" else ())
    problems = []
    for topic, examine in topics.items():
        verdict, text = _attempt(examine)
        if verdict == "PROBLEM" and topic in needed:
            problems.append(topic)
        elif verdict == "PROBLEM":
            verdict, text = "unused", f"Not needed here. {text}"
        print(Line(topic, verdict, text), flush=True)
    if problems:
        print(f"\nTo fix, in this order: {', '.join(problems)}.")
    else:
        print(f"\nNo problem found for the {name} route. Next: samebits check")
    return not problems
