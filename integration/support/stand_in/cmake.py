"""Stands in for CMake with CANN's modules.

It compiles the files of the project that need no CANN, as CMakeLists.txt lists them, and lays out
the package as CANN does for a published package. Most of those files are empty. For the stand-in
engine, it adds a kernel.o for each op, which is just the signature from its entry.
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

FAULT = os.environ.get("STAND_IN_FAULT", "")


def kernels_of(project):
    """The type, the folder and the entry of each."""
    text = (project / "CMakeLists.txt").read_text()
    return re.findall(r"OP_TYPE (\w+)\s+KERNEL_DIR (\w+) KERNEL_FILE (\w+)\.cpp\)", text)


def make_kernels(project, work):
    for kind, _, _ in kernels_of(project):
        if FAULT in ("compiler", f"compiler {kind}"):
            target = f"CMakeFiles/ascendc_kernels_{kind}_ascend950"
            sys.exit(f"Kernel Compilation Error\nmake[3]: *** [{target}.dir/build.make:70] Error 1")
    if FAULT != "no kernels":
        (work / "binary-made").touch()


def install(project, work):
    text = (project / "CMakeLists.txt").read_text()
    package = work / "installed/packages/vendors/samebits"

    def place(name):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        return package / name

    definition = (project / "op_host/kernels/cann/ge/definition.h").read_text()
    units = set(re.findall(r"\$\{CMAKE_CURRENT_SOURCE_DIR\}/(op_host/\S+\.cc)", text))
    subprocess.run(
        [
            *("g++", "-std=c++17", "-shared", "-fPIC", "-D_GLIBCXX_USE_CXX11_ABI=0", "-Wl,-z,defs"),
            f"-I{project}/op_host",
            *["-DDEFINITION_INFERS_RANGES"] * ("SetInferShapeRange(" in definition),
            *(
                word
                for unit in sorted(units)
                if "/ge/" not in unit
                for word in ("-include", project / unit)
            ),
            Path(__file__).with_name("plugin.cc"),
            *("-o", place("framework/tensorflow/libcust_tf_parsers.so")),
        ],
        check=True,
    )
    shutil.copy(project / "npu_supported_ops.json", place("framework/tensorflow"))
    for library in re.findall(r"FILES \$<TARGET_FILE:(\w+)>", text):
        # The real GE cannot load a pass from which the linker has dropped ge_compiler.
        links = re.search(rf"target_link_libraries\({library} ([^)]*)", text)[1]
        loads = re.search("--no-as-needed [^-]*ge_compiler", links)
        place(f"framework/tensorflow/lib{library}.so").write_text("loads" if loads else "")
    place("version.info").write_text("custom_opp_compiler_version=9.1.0\n")
    tbe, cpu = "op_impl/ai_core/tbe", platform.machine()
    place(f"op_proto/lib/linux/{cpu}/libcust_opsproto_rt2.0.so").touch()
    place(f"{tbe}/op_tiling/lib/linux/{cpu}/libcust_opmaster_rt2.0.so").touch()
    place(f"{tbe}/op_tiling/liboptiling.so").symlink_to(
        f"lib/linux/{cpu}/libcust_opmaster_rt2.0.so"
    )
    place(f"{tbe}/config/ascend950/aic-ascend950-ops-info.json").touch()
    tensor = {"formatMode": "normal" if FAULT == "old generator" else "static_nd_agnostic"}
    index = {kind: {"params": {"inputs": [tensor, tensor]}} for kind, _, _ in kernels_of(project)}
    place(f"{tbe}/kernel/config/ascend950/binary_info_config.json").write_text(json.dumps(index))
    for kind, folder, entry in kernels_of(project):
        place(f"{tbe}/samebits_impl/dynamic/{entry}.py").touch()
        if (work / "binary-made").exists():
            source = (project / "op_kernel" / folder / f"{entry}.cpp").read_text()
            place(f"{tbe}/kernel/config/ascend950/{entry}.json").touch()
            place(f"{tbe}/kernel/ascend950/{kind}/kernel.o").write_text(
                re.search(r"0x\w{8}", source)[0]
            )
            for number in range(1 if FAULT == "one type" else 4):
                place(f"{tbe}/kernel/ascend950/{entry}/{kind}_{number}.o").touch()
                place(f"{tbe}/kernel/ascend950/{entry}/{kind}_{number}.json").touch()


def main(arguments):
    def option(name):
        return arguments[arguments.index(name) + 1]

    if "--build" not in arguments:
        with open(os.environ["STAND_IN_TRACE"], "a") as trace:
            trace.write("configure\n")
        Path(option("-B")).mkdir()
        (Path(option("-B")) / "project").symlink_to(option("-S"))
    else:
        step = make_kernels if option("--target") == "binary" else install
        step(Path(option("--build")) / "project", Path(option("--build")))


if __name__ == "__main__":
    main(sys.argv[1:])
