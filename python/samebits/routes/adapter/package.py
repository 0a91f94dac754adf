"""Builds the CANN operator package with CANN's own CMake, and finds it again."""

from __future__ import annotations

import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Collection, Mapping

from samebits import native
from samebits.base import messages
from samebits.base.errors import SamebitsError
from samebits.base.settings import Settings
from samebits.native import cache, cann, toolchain
from samebits.routes.adapter import project
from samebits.tf import adapters

SEARCH_VARIABLE = "ASCEND_CUSTOM_OPP_PATH"
# Within what CMake installs, the folder that goes on the search path.
VENDOR_FOLDER = Path("packages/vendors") / project.VENDOR

_WHAT = "the CANN operator package"
_CACHE_NAME = "operators"
_KEY_FILE = "samebits.key"
_MISSING_FILE = "samebits.missing"
_TBE = "op_impl/ai_core/tbe"
_SUPPORTED_OPS = "framework/tensorflow/npu_supported_ops.json"
_BINARY_INDEX = f"{_TBE}/kernel/config/ascend950/binary_info_config.json"
# CANN's build can leave files out and succeed. GE then falls back to its own kernels, or compiles
# ours anew, without a word.
_ESSENTIALS = (
    "version.info",
    "framework/tensorflow/libcust_tf_parsers.so",
    f"framework/tensorflow/lib{project.PASS_LIBRARY}.so",
    _SUPPORTED_OPS,
    "op_proto/lib/linux/*/libcust_opsproto_rt2.0.so",
    f"{_TBE}/op_tiling/lib/linux/*/libcust_opmaster_rt2.0.so",
    f"{_TBE}/config/ascend950/aic-ascend950-ops-info.json",
    _BINARY_INDEX,
)
# How make names a target that failed. CANN names a kernel's target after its op.
_FAILED_KERNEL = re.compile(r"\*\*\* \[.*?Samebits([A-Za-z0-9]+)_ascend950")


def _essentials_of(op: native.Op) -> dict[str, int]:
    """Patterns, and how many files must match each."""
    entry = project.entry_name(op)
    return {
        f"{_TBE}/{project.VENDOR}_impl/dynamic/{entry}.py": 1,
        f"{_TBE}/kernel/config/ascend950/{entry}.json": 1,
        f"{_TBE}/kernel/ascend950/{entry}/*.o": len(op.dtypes),
        f"{_TBE}/kernel/ascend950/{entry}/*.json": len(op.dtypes),
    }


def search_path() -> list[str]:
    return [entry for entry in os.environ.get(SEARCH_VARIABLE, "").split(":") if entry]


def put_first(package: Path) -> None:
    """The first package that maps an op wins. The user's others stay, but for another of ours,
    which might claim an op that this one leaves to CANN."""
    os.environ[SEARCH_VARIABLE] = _with_first(package, search_path())


def keep_first(package: Path) -> None:
    """CANN reads the variable when its graph engine starts, which a program may do at any time
    after it has set the variable for itself. So CANN finds ours first whatever the program sets."""
    adapters.filter_variable(SEARCH_VARIABLE, lambda path: _with_first(package, path.split(":")))
    put_first(package)


def _with_first(package: Path, entries: list[str]) -> str:
    return ":".join([str(package), *_others(entries)])


def leave_ours_out() -> None:
    others = _others(search_path())
    os.environ.pop(SEARCH_VARIABLE, None)  # GE fails to start if it is set but empty.
    if others:
        os.environ[SEARCH_VARIABLE] = ":".join(others)


def _others(entries: list[str]) -> list[str]:
    """Those that are no samebits package, of any build."""
    others = [entry for entry in entries if entry and Path(entry).name != project.VENDOR]
    return [entry for entry in others if not (Path(entry) / _KEY_FILE).exists()]


def supported_ops() -> set[str]:
    """The ops that an adapter may hand over: CANN's, and those of the packages on the search path.
    Empty if CANN's list cannot be read."""
    opp = Path(os.environ.get("ASCEND_OPP_PATH") or "/usr/local/Ascend/opp")
    custom = [Path(folder) / _SUPPORTED_OPS for folder in search_path()]
    try:
        found = [opp / "built-in" / _SUPPORTED_OPS, *filter(Path.exists, custom)]
        return {op for path in found for op in json.loads(path.read_bytes())}
    except (OSError, ValueError):
        return set()


def _is_current(package: Path, settings: Settings) -> bool:
    """Whether it was built from this source, with this CANN, for this kind of host."""
    try:
        return (package / _KEY_FILE).read_bytes() == _key(settings).encode()
    except OSError:
        return False


def find(settings: Settings) -> Path | None:
    """A current package, on the user's search path or in the cache. Builds nothing."""
    cached = cache.location(_CACHE_NAME, _key(settings))
    candidates = [Path(entry).absolute() for entry in search_path()]
    candidates += [cached / VENDOR_FOLDER] if cache.is_whole(cached) else []
    return next((one for one in candidates if _is_current(one, settings)), None)


def find_or_build(settings: Settings) -> Path:
    return find(settings) or built(settings) / VENDOR_FOLDER


def built(settings: Settings) -> Path:
    """All that CMake installs: the package, and CANN's scripts that install it for every user."""
    cann.require()
    return cache.built(_CACHE_NAME, _key(settings), _WHAT, lambda folder: _build(settings, folder))


def missing_ops(package: Path) -> dict[str, str]:
    """The ops that CANN could not build, each with a sentence that says so. None was chosen."""
    errors = package / _MISSING_FILE
    ops = json.loads(errors.read_bytes()) if errors.exists() else ()
    return {
        op: f"CANN could not build {op}, so the operator package lacks it. The error is in {errors}"
        for op in ops
    }


def serves_every_layout(package: Path) -> bool:
    """Whether GE will use the built kernels for a tensor that it has labelled NHWC or NCHW, as it
    does next to a convolution. CANN's generator decides that, and some versions leave it out."""
    ops = json.loads((package / _BINARY_INDEX).read_bytes()).values()
    tensors = [op.get("params", {}).get("inputs") or [{}] for op in ops]
    return all(one.get("formatMode") == "static_nd_agnostic" for each in tensors for one in each)


def _build(settings: Settings, folder: Path) -> None:
    """An op that was not chosen must not take the chosen ones down with it."""
    missing = [tool for tool in ("cmake", "make") if shutil.which(tool) is None]
    if missing:
        raise SamebitsError(
            f"Building {_WHAT} needs {' and '.join(missing)} on PATH. Install {' '.join(missing)}."
        )
    left_out: dict[str, str] = {}
    while True:
        with tempfile.TemporaryDirectory(prefix="samebits-operators-") as scratch:
            failed = _try_building(settings, Path(scratch), left_out, folder)
        if not failed:
            break
        for op, error in failed.items():
            if op in native.chosen_ops(settings):
                raise SamebitsError(error)
            messages.say(f"warning: CANN could not build {op}. Building {_WHAT} without it.")
        left_out.update(failed)
    if left_out:
        (folder / VENDOR_FOLDER / _MISSING_FILE).write_text(json.dumps(left_out, indent=2))
    (folder / VENDOR_FOLDER / _KEY_FILE).write_text(_key(settings))


def _try_building(
    settings: Settings, scratch: Path, without: Collection[str], folder: Path
) -> dict[str, str]:
    """Fills the folder, or returns the error of each op that failed. Raises for other failures."""
    if not re.fullmatch(r"[\w./-]+", str(scratch), re.ASCII):
        raise SamebitsError(
            f"CANN's build cannot work in {scratch}. Set TMPDIR to a folder with a plain name."
        )
    source, work = scratch / "project", scratch / "build"
    ops = [op for op in native.ops().values() if op.name not in without]
    project.generate(settings, without).write(source)
    toolchain.run(["cmake", "-G", "Unix Makefiles", "-S", source, "-B", work], _WHAT)
    try:
        # CANN's `all` target leaves the kernels out, and `install` would not wait for them. So
        # `binary` builds them first.
        for target in ("binary", "install"):
            toolchain.run(
                ["cmake", "--build", work, "--target", target, "-j", os.cpu_count() or 1], _WHAT
            )
    except toolchain.BuildError as error:
        blamed = _FAILED_KERNEL.findall(error.output)
        failed = {op.name: str(error) for op in ops if op.name in blamed}
        if not failed:
            raise
        return failed
    package = work / "installed" / VENDOR_FOLDER
    gap = _first_gap(package, dict.fromkeys(_ESSENTIALS, 1))
    if gap:
        raise SamebitsError(gap)
    gaps = {op.name: _first_gap(package, _essentials_of(op)) for op in ops}
    if not any(gaps.values()):
        for entry in (work / "installed").iterdir():
            shutil.move(str(entry), str(folder))
    return {op: gap for op, gap in gaps.items() if gap}


def _first_gap(package: Path, counts: Mapping[str, int]) -> str | None:
    for pattern, count in counts.items():
        if len(list(package.glob(pattern))) < count:
            return (
                f"CANN built {_WHAT} without {pattern}. Run `samebits package --source-only "
                "DIR` and build it by hand to see why, as in docs/how-to/when-a-step-fails.md."
            )
    return None


def _key(settings: Settings) -> str:
    return f"{project.generate(settings).build_id} {cann.identity()}\n"
