"""A stand-in for bisheng: compiles a .asc file for the simulator, with the host's compiler.

With --translate SOURCE OUTPUT, it only rewrites the launches as C++.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

# The vendor's page on compiling lists these, and CANN's CMake passes -std.
OPTIONS = argparse.ArgumentParser(prog="bisheng stand-in")
OPTIONS.add_argument("--npu-arch", choices=["dav-3510"], required=True)
OPTIONS.add_argument("--cce-no-dcache-flush", action="store_true")
OPTIONS.add_argument("--cce-auto-sync", choices=["off"], required=True)
OPTIONS.add_argument("-std", choices=["c++17"])
OPTIONS.add_argument("-O", choices=["0", "2", "3"])
OPTIONS.add_argument("-fPIC", action="store_true", required=True)
OPTIONS.add_argument("-shared", action="store_true", required=True)
OPTIONS.add_argument("-D", action="append", default=[])
OPTIONS.add_argument("-I", action="append", default=[])
OPTIONS.add_argument("-o", required=True)
OPTIONS.add_argument("source", type=Path)


def translate(source):
    launch = r"(\w+<[^<>]*>)<<<(.*?)>>>"
    text, launches = re.subn(launch, r"stand_in::Configure(\1, \2)", source.read_text())
    assert source.suffix == ".asc"
    assert launches > 0
    return f'#include "integration/routes/direct/stand_in/launch.h"\n#line 1 "{source}"\n{text}'


def compile_library(options):
    project = Path(__file__).absolute().parents[4]
    # The first folder is samebits' own source, which is not the project's in an installed wheel.
    simulator = Path(options.I[0]) / "kernels/sim"
    flags = re.findall(r"opt=(\S+)", (simulator.parent / "flags.bazelrc").read_text())
    command = [os.environ.get("CXX") or "g++", *flags, "-O1", "-DSAMEBITS_SIM_NO_UNROLL"]
    command += [f"-I{folder}" for folder in (*options.I, simulator / "include", project)]
    command += [f"-D{macro}" for macro in options.D]
    command += [
        "-fPIC",
        "-shared",
        *map(str, simulator.glob("*.cc")),
        "-x",
        "c++",
        "-",
        "-o",
        options.o,
    ]
    command += [f"-L{os.environ['ASCEND_HOME_PATH']}/lib64", "-lacl_rt"]
    return subprocess.run(command, input=translate(options.source), text=True).returncode


if __name__ == "__main__":
    if sys.argv[1] == "--translate":
        Path(sys.argv[3]).write_text(translate(Path(sys.argv[2])))
    else:
        sys.exit(compile_library(OPTIONS.parse_args()))
