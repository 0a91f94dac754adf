"""One function for each line of the report. Each describes what it found, or raises SamebitsError
with the fix, or Caution."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess

from samebits import routes
from samebits.building import cache, cann, compiler
from samebits.errors import SamebitsError
from samebits.routes.adapter import installation, package
from samebits.runtime import acl, child, installed

_ADAPTERS_TENSORFLOW = {installation.BRIDGE: "1.15", installation.DEVICE: "2.6"}
_SUPPORTED_TENSORFLOW = r"(1\.15|2\.6|2\.1[6-9]|2\.2[0-2])\."


class Caution(SamebitsError):
    """Something to know that is not in the way."""


@functools.lru_cache(maxsize=None)
def _tensorflow_version() -> str:
    fix = "Reinstall it in a fresh environment, with pip install."
    return child.ask("Importing TensorFlow", installed.version, fix=fix)


def tensorflow() -> str:
    version = _tensorflow_version()
    if not re.match(_SUPPORTED_TENSORFLOW, version):
        raise SamebitsError(f"{version} is not supported. Install 1.15, 2.6.5, or 2.16 to 2.22.")
    return version


def host_compiler() -> str:
    command = compiler.find()
    trial = ["-std=c++17", "-fsyntax-only", "-include", "optional", "-x", "c++", os.devnull]
    try:
        compiler.run([*command, *trial], "an empty C++17 program")
    except SamebitsError as error:
        raise SamebitsError(f"{error}\nInstall a current g++, or set CXX to one.") from None
    banner = subprocess.run([*command, "--version"], stdin=subprocess.DEVNULL, capture_output=True)
    return banner.stdout.decode(errors="replace").partition("\n")[0] or command[0]


def build_cache() -> str:
    folder = cache.root()
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise SamebitsError(f"Cannot write to {folder}. Set SAMEBITS_CACHE to a writable folder.")
    return str(folder)


def toolkit() -> str:
    home = cann.require()
    return f"{cann.version() or 'unknown version'} in {home}, with {cann.bisheng()}"


def chip() -> str:
    if not cann.is_configured():
        raise SamebitsError("Cannot look for one without CANN. Set that up first.")
    name, count = child.ask("Asking ACL for the NPUs", acl.npus, fix=cann.DRIVER_FIX)
    if not name.startswith("Ascend950"):
        raise SamebitsError(
            f"{name}, but the kernels are for the Ascend 950PR and 950DT only. "
            "SAMEBITS_BACKEND=sim runs them on the host."
        )
    device = routes.choose().device_id()
    is_physical = device.endswith("(DEVICE_ID)")  # Only the driver can map that to its own numbers.
    if not is_physical and (not re.fullmatch("[0-9]+", device) or int(device) >= count):
        raise SamebitsError(
            f"{count} x {name}, and none is number {device!r}. Check ASCEND_DEVICE_ID and "
            "ASCEND_RT_VISIBLE_DEVICES against `npu-smi info`."
        )
    return f"{count} x {name}; using device {device}"


def adapter() -> str:
    found = installation.find()
    if found is None:
        return f"neither {installation.BRIDGE} nor {installation.DEVICE} is installed"
    needed = _ADAPTERS_TENSORFLOW[found.name]
    try:
        fits = _tensorflow_version().startswith(f"{needed}.")
    except SamebitsError:
        fits = False
    if not fits:
        raise SamebitsError(
            f"{found.name} needs a working TensorFlow {needed}. Install that, or uninstall "
            f"{found.name} to use the direct route or the simulator."
        )
    return f"{found.name} in {found.folder}" + found.is_stand_in * " (a stand-in, not an NPU)"


def operator_package() -> str:
    if not cann.is_configured():
        raise SamebitsError("Cannot find or build it without CANN. Set that up first.")
    found = child.ask("Looking for the operator package", package.find)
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


def chosen_route() -> str:
    return routes.choose().diagnose()
