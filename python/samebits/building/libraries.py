"""The kernel library, which knows no TensorFlow, and the glue, which fits exactly one.

pip builds the first ahead of time, and Bazel builds both. What is missing is built on first use.
"""

from __future__ import annotations

import functools
import os
import platform
import re
import tempfile
from pathlib import Path
from typing import Any

from samebits.building import cache, compiler, sources

PREBUILT = sources.PACKAGE / "_native"
KERNEL_LIBRARY = "libsamebits.so"
GLUE_LIBRARY = "samebits_glue.so"
GLUE_KEY = "samebits_glue.key"
FLAGS_FILE = "kernels/flags.bazelrc"


def kernel_flags() -> list[str]:
    """For the host's compiler: the flags that Bazel uses, and the include paths."""
    flags = re.findall(r"--c(?:xx)?opt=(\S+)", (sources.root() / FLAGS_FILE).read_text())
    return [*flags, f"-I{sources.root()}", f"-I{sources.root() / 'kernels/sim/include'}"]


def kernel_units() -> list[Path]:
    return sources.files(
        *(f"kernels/{part}/*.cc" for part in ("audit", "baseline", "runtime", "sim/**", "tiling"))
    )


def build_kernel_library(folder: Path) -> None:
    # Not above: its import fails in a thread that has outlived the main one.
    from concurrent.futures import ThreadPoolExecutor

    cxx, flags = compiler.find(), kernel_flags()
    # The long ones first, so that none is left to run alone.
    units = sorted(kernel_units(), key=lambda unit: not unit.name.startswith("host_kernels"))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = [Path(scratch) / f"{number}.o" for number in range(len(units))]

        def compile_unit(unit: Path, output: Path) -> None:
            compiler.run([*cxx, *flags, "-c", unit, "-o", output], "the kernels")

        list(pool.map(compile_unit, units, objects))
        compiler.run([*cxx, "-shared", *objects, "-o", folder / KERNEL_LIBRARY], "the kernels")


def kernel_library() -> Path:
    if (PREBUILT / KERNEL_LIBRARY).exists():
        return PREBUILT / KERNEL_LIBRARY
    parts = (
        f"kernels/{part}/**/*" for part in ("audit", "baseline", "ops", "device", "tiling", "sim")
    )
    key = (
        sources.fingerprint(sources.files(FLAGS_FILE, "kernels/runtime/*", *parts))
        + platform.machine()
    )
    return cache.built("kernels", key, "the kernels", build_kernel_library) / KERNEL_LIBRARY


def glue_key(tf: Any) -> str:
    """Differs for any other build of TensorFlow, even one installed over this one."""
    frameworks = sorted(Path(tf.sysconfig.get_lib()).glob("libtensorflow_framework.so*"))
    return repr(
        (
            tf.__version__,
            tf.version.GIT_VERSION,
            platform.machine(),
            [flag for flag in tf.sysconfig.get_compile_flags() if not flag.startswith("-I")],
            [library.stat().st_size for library in frameworks],
            sources.fingerprint(sources.files("tf_ops/*", "kernels/runtime/samebits.h")),
        )
    )


def build_glue(tf: Any, folder: Path) -> None:
    # One translation unit, because TensorFlow's headers are nearly all of the time.
    unit = [word for part in sources.files("tf_ops/*.cc") for word in ("-include", part)]
    # Newer versions name their standard in their own flags, which come later and win.
    flags = ["-std=c++14", "-O1", "-w", "-shared", "-fPIC", "-DNDEBUG", f"-I{sources.root()}"]
    flags += tf.sysconfig.get_compile_flags()
    output = ["-o", folder / GLUE_LIBRARY, *tf.sysconfig.get_link_flags()]
    command = [*compiler.find(), *flags, *unit, "-x", "c++", os.devnull, *output]
    compiler.run(command, f"the glue for TensorFlow {tf.__version__}")
    (folder / GLUE_KEY).write_text(glue_key(tf))


def glue_library(tf: Any) -> Path:
    name, what = f"glue-{tf.__version__}", f"the glue for TensorFlow {tf.__version__}"
    key, build = glue_key(tf), functools.partial(build_glue, tf)
    return (prebuilt(GLUE_KEY, key) or cache.built(name, key, what, build)) / GLUE_LIBRARY


def prebuilt(key_file: str, key: str) -> Path | None:
    """The folder of what Bazel built ahead of time, if it built it for this key."""
    path = PREBUILT / key_file
    return PREBUILT if path.exists() and path.read_text() == key else None
