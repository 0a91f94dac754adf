"""The direct route's two libraries: the kernels, from bisheng, and the host code that calls ACL.

Bazel builds them ahead of time where CANN is set up. Otherwise they are built on first use.
"""

from __future__ import annotations

from pathlib import Path

from samebits.building import cache, cann, compiler, libraries, sources
from samebits.errors import SamebitsError

DEVICE_LIBRARY = "libsamebits_device.so"
HOST_LIBRARY = "libsamebits_npu.so"
KEY = "libsamebits_npu.key"
WHAT = "the kernels for the NPU"

# The vendor's release flags. dav-3510 is the Ascend 950.
DEVICE_FLAGS = ("--npu-arch=dav-3510", "-std=c++17", "-O3", "-DNDEBUG", "-fPIC", "-shared")
# For the operator package too. The first shortens the end of each launch, and is for kernels that
# write global memory only by transfers. The second keeps bisheng from adding waits to our own,
# which the simulator's checker has shown to be enough.
KERNEL_FLAGS = ("--cce-no-dcache-flush", "--cce-auto-sync=off")


def key() -> str:
    parts = (f"kernels/{part}/*" for part in ("ops", "device", "tiling", "runtime", "runtime/npu"))
    source = sources.fingerprint(sources.files(libraries.FLAGS_FILE, *parts))
    return f"{cann.identity()} {DEVICE_FLAGS} {KERNEL_FLAGS} {source}"


def build(folder: Path) -> None:
    home = cann.require()
    if not (home / "include/acl/acl.h").is_file():
        raise SamebitsError(f"{home} has no include/acl/acl.h. {cann.SETUP}")
    cxx = compiler.find()
    includes = [f"-I{sources.root()}", f"-I{home / 'include'}"]
    kernels = sources.root() / "kernels/runtime/npu/kernels.asc"
    # bisheng links, too, because it alone knows the libraries that its launches need.
    device_output = ["-o", folder / DEVICE_LIBRARY]
    compiler.run(
        [cann.bisheng(), *DEVICE_FLAGS, *KERNEL_FLAGS, *includes, kernels, *device_output], WHAT
    )

    units = sources.files(
        "kernels/runtime/npu/*.cc", "kernels/runtime/job.cc", "kernels/tiling/*.cc"
    )
    flags = [*libraries.kernel_flags(), "-shared", "-pthread", *includes]
    # By name, and found beside this library, because the folder moves when it is finished.
    links = [f"-L{folder}", f"-l:{DEVICE_LIBRARY}", "-Wl,-rpath,$ORIGIN"]
    links += [f"-L{home / 'lib64'}", "-lacl_rt"]  # The vendor is retiring libascendcl.
    compiler.run([*cxx, *flags, *units, "-o", folder / HOST_LIBRARY, *links], WHAT)
    (folder / KEY).write_text(key())


def host_library() -> Path:
    cann.require()
    folder = libraries.prebuilt(KEY, key()) or cache.built("direct", key(), WHAT, build)
    return folder / HOST_LIBRARY
