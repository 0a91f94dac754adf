"""Builds our C++ libraries: the kernel library, which knows no TensorFlow; the glue, which fits
exactly one TensorFlow; and the direct route's two, which need CANN.

pip builds the first ahead of time, and Bazel builds all. What is missing is built on first use.
"""

from __future__ import annotations

import functools
import os
import platform
import re
import tempfile
from pathlib import Path
from typing import Any

from samebits.base.errors import SamebitsError
from samebits.base.settings import PACKAGE
from samebits.native import cache, cann, toolchain

PREBUILT = PACKAGE / "_native"
KERNEL_LIBRARY = "libsamebits.so"
GLUE_LIBRARY = "samebits_glue.so"
GLUE_KEY = "samebits_glue.key"
FLAGS_FILE = "kernels/flags.bazelrc"
_SHARED_WITH_GLUE = (FLAGS_FILE, "kernels/events/log.h", "kernels/runtime/samebits.h")

# The direct route's kernels, from bisheng, and its host code, which calls ACL.
DEVICE_LIBRARY = "libsamebits_device.so"
HOST_LIBRARY = "libsamebits_npu.so"
DIRECT_KEY = "libsamebits_npu.key"
_DIRECT = "the kernels for the NPU"

# The vendor's release flags. dav-3510 is the Ascend 950.
DEVICE_FLAGS = ("--npu-arch=dav-3510", "-std=c++17", "-O3", "-DNDEBUG", "-fPIC", "-shared")
# For the operator package too. The first shortens the end of each launch, and is for kernels that
# write global memory only by transfers. The second keeps bisheng from adding waits to our own,
# which the simulator's checker has shown to be enough.
KERNEL_FLAGS = ("--cce-no-dcache-flush", "--cce-auto-sync=off")


def kernel_flags() -> list[str]:
    """For the host's compiler: the flags that Bazel uses, and the include paths."""
    flags = re.findall(r"--c(?:xx)?opt=(\S+)", (toolchain.source_root() / FLAGS_FILE).read_text())
    return [
        *flags,
        f"-I{toolchain.source_root()}",
        f"-I{toolchain.source_root() / 'kernels/sim/include'}",
    ]


def kernel_units() -> list[Path]:
    return toolchain.source_files(
        *(f"kernels/{part}/*.cc" for part in ("audit", "baseline", "runtime", "sim/**", "tiling"))
    )


def build_kernel_library(folder: Path) -> None:
    # Imported here, because this import fails in a thread that has outlived the main one.
    from concurrent.futures import ThreadPoolExecutor

    cxx, flags = toolchain.compiler(), kernel_flags()
    # The slowest files start first, so that no core sits idle at the end of the build.
    units = sorted(kernel_units(), key=lambda unit: not unit.name.startswith("host_kernels"))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = [Path(scratch) / f"{number}.o" for number in range(len(units))]

        def compile_unit(unit: Path, output: Path) -> None:
            toolchain.run([*cxx, *flags, "-c", unit, "-o", output], "the kernels")

        list(pool.map(compile_unit, units, objects))
        toolchain.run([*cxx, "-shared", *objects, "-o", folder / KERNEL_LIBRARY], "the kernels")


def kernel_library() -> Path:
    if (PREBUILT / KERNEL_LIBRARY).exists():
        return PREBUILT / KERNEL_LIBRARY
    parts = (
        f"kernels/{part}/**/*"
        for part in ("audit", "baseline", "events", "ops", "device", "tiling", "sim")
    )
    key = (
        toolchain.fingerprint(toolchain.source_files(FLAGS_FILE, "kernels/runtime/*", *parts))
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
            toolchain.fingerprint(toolchain.source_files("tf_ops/*", *_SHARED_WITH_GLUE)),
        )
    )


def build_glue(tf: Any, folder: Path) -> None:
    own = re.sub("#.*", "", (toolchain.source_root() / "tf_ops/flags.txt").read_text()).split()
    flags = [*kernel_flags(), *own, *tf.sysconfig.get_compile_flags(), "-shared"]
    output = ["-o", folder / GLUE_LIBRARY, *tf.sysconfig.get_link_flags()]
    command = [*toolchain.compiler(), *flags, toolchain.source_root() / "tf_ops/glue.cc", *output]
    toolchain.run(command, f"the glue for TensorFlow {tf.__version__}")


def glue_library(tf: Any) -> Path:
    # Bazel builds it again if that TensorFlow is changed in place.
    if prebuilt(GLUE_KEY, os.path.realpath(tf.sysconfig.get_include())):
        return PREBUILT / GLUE_LIBRARY
    name, what = f"glue-{tf.__version__}", f"the glue for TensorFlow {tf.__version__}"
    return cache.built(name, glue_key(tf), what, functools.partial(build_glue, tf)) / GLUE_LIBRARY


def prebuilt(key_file: str, key: str) -> Path | None:
    """The folder of what Bazel built ahead of time, if it built it for this key."""
    path = PREBUILT / key_file
    return PREBUILT if path.exists() and path.read_text() == key else None


def direct_key() -> str:
    parts = (f"kernels/{part}/*" for part in ("ops", "device", "tiling", "runtime", "runtime/npu"))
    source = toolchain.fingerprint(toolchain.source_files(FLAGS_FILE, *parts))
    return f"{cann.identity()} {DEVICE_FLAGS} {KERNEL_FLAGS} {source}"


def build_direct(folder: Path) -> None:
    home = cann.require()
    if not (home / "include/acl/acl.h").is_file():
        raise SamebitsError(f"{home} has no include/acl/acl.h. {cann.SETUP}")
    cxx = toolchain.compiler()
    includes = [f"-I{toolchain.source_root()}", f"-I{home / 'include'}"]
    kernels = toolchain.source_root() / "kernels/runtime/npu/kernels.asc"
    # bisheng links, too, because it alone knows the libraries that its launches need.
    device_output = ["-o", folder / DEVICE_LIBRARY]
    toolchain.run(
        [cann.bisheng(), *DEVICE_FLAGS, *KERNEL_FLAGS, *includes, kernels, *device_output], _DIRECT
    )

    units = toolchain.source_files(
        "kernels/runtime/npu/*.cc", "kernels/runtime/job.cc", "kernels/tiling/*.cc"
    )
    flags = [*kernel_flags(), "-shared", "-pthread", *includes]
    # The device library is linked by name and looked for beside this one, because the folder is
    # renamed when the build ends.
    links = [f"-L{folder}", f"-l:{DEVICE_LIBRARY}", "-Wl,-rpath,$ORIGIN"]
    links += [f"-L{home / 'lib64'}", "-lacl_rt"]  # The vendor is retiring libascendcl.
    toolchain.run([*cxx, *flags, *units, "-o", folder / HOST_LIBRARY, *links], _DIRECT)
    (folder / DIRECT_KEY).write_text(direct_key())


def direct_library() -> Path:
    cann.require()
    folder = prebuilt(DIRECT_KEY, direct_key()) or cache.built(
        "direct", direct_key(), _DIRECT, build_direct
    )
    return folder / HOST_LIBRARY
