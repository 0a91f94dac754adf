"""Builds the CANN operator package with CANN's own CMake, and finds it again."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path

from samebits.building import cache, cann, compiler
from samebits.errors import SamebitsError
from samebits.routes.adapter import project
from samebits.runtime import native

SEARCH_VARIABLE = "ASCEND_CUSTOM_OPP_PATH"
# Within what CMake installs, the folder that goes on the search path.
VENDOR_FOLDER = Path("packages/vendors") / project.VENDOR

_WHAT = "the CANN operator package"
_CACHE_NAME = "operators"
_KEY_FILE = "samebits.key"
_TBE = "op_impl/ai_core/tbe"


def _essentials() -> dict[str, int]:
    """Patterns, and how many files must match each. CANN's build can leave some out and succeed,
    and GE then falls back to its own kernels, or compiles ours anew, without a word."""
    patterns = [
        "version.info",
        "framework/tensorflow/libcust_tf_parsers.so",
        "framework/tensorflow/npu_supported_ops.json",
        "op_proto/lib/linux/*/libcust_opsproto_rt2.0.so",
        f"{_TBE}/op_tiling/lib/linux/*/libcust_opmaster_rt2.0.so",
        f"{_TBE}/config/ascend950/aic-ascend950-ops-info.json",
    ]
    counts = dict.fromkeys(patterns, 1)
    for op in native.ops().values():
        entry = project.entry_name(op)
        counts[f"{_TBE}/{project.VENDOR}_impl/dynamic/{entry}.py"] = 1
        counts[f"{_TBE}/kernel/config/ascend950/{entry}.json"] = 1
        for suffix in ("o", "json"):
            counts[f"{_TBE}/kernel/ascend950/{entry}/*.{suffix}"] = len(op.dtypes)
    return {**counts, f"{_TBE}/kernel/config/ascend950/binary_info_config.json": 1}


def search_path() -> list[str]:
    return [entry for entry in os.environ.get(SEARCH_VARIABLE, "").split(":") if entry]


def put_first(package: Path) -> None:
    """The first package that maps an op wins. The user's others stay, but for another of ours,
    which might claim an op that this one leaves to CANN."""
    leave_ours_out()
    os.environ[SEARCH_VARIABLE] = ":".join([str(package), *search_path()])


def leave_ours_out() -> None:
    """Takes every samebits package, of any build, off the search path."""
    others = [entry for entry in search_path() if Path(entry).name != project.VENDOR]
    others = [entry for entry in others if not (Path(entry) / _KEY_FILE).exists()]
    os.environ[SEARCH_VARIABLE] = ":".join(others)


def is_current(package: Path) -> bool:
    """Whether it was built from this source, with this CANN, for this kind of host."""
    try:
        return (package / _KEY_FILE).read_bytes() == _key().encode()
    except OSError:
        return False


def find() -> Path | None:
    """A current package, on the user's search path or in the cache. Builds nothing."""
    cached = cache.location(_CACHE_NAME, _key())
    candidates = [Path(entry).absolute() for entry in search_path()]
    candidates += [cached / VENDOR_FOLDER] if cache.is_whole(cached) else []
    return next(filter(is_current, candidates), None)


def find_or_build() -> Path:
    return find() or built() / VENDOR_FOLDER


def built() -> Path:
    """All that CMake installs: the package, and CANN's scripts that install it for every user."""
    cann.require()
    return cache.built(_CACHE_NAME, _key(), _WHAT, _build)


def _build(folder: Path) -> None:
    missing = [tool for tool in ("cmake", "make") if shutil.which(tool) is None]
    if missing:
        raise SamebitsError(
            f"Building {_WHAT} needs {' and '.join(missing)} on PATH. Install {' '.join(missing)}."
        )
    with tempfile.TemporaryDirectory(prefix="samebits-operators-") as scratch:
        if not re.fullmatch(r"[\w./-]+", scratch, re.ASCII):
            raise SamebitsError(
                f"CANN's build cannot work in {scratch}. Set TMPDIR to a folder with a plain name."
            )
        source, work = Path(scratch) / "project", Path(scratch) / "build"
        project.generate().write(source)
        compiler.run(["cmake", "-G", "Unix Makefiles", "-S", source, "-B", work], _WHAT)
        # The kernels are not part of `all`, and `install` would not wait for them.
        for target in ("binary", "install"):
            compiler.run(
                ["cmake", "--build", work, "--target", target, "-j", os.cpu_count() or 1], _WHAT
            )
        package = work / "installed" / VENDOR_FOLDER
        for pattern, count in _essentials().items():
            if len(list(package.glob(pattern))) < count:
                raise SamebitsError(
                    f"CANN built {_WHAT} without {pattern}. Run `samebits package --source-only "
                    "DIR` and build it by hand to see why; docs/ascend950.md has the steps."
                )
        (package / _KEY_FILE).write_text(_key())
        for entry in (work / "installed").iterdir():
            shutil.move(str(entry), str(folder))


def _key() -> str:
    return f"{project.generate().build_id} {cann.identity()}\n"
