"""A machine with stand-ins for CANN and an adapter. Their results are the simulator's."""

import functools
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from samebits import native
from samebits.native import libraries, toolchain
from samebits.tf import installed
from tests.support.programs import project_file
from tests.support.versions import IS_TF1

STAND_IN = project_file("integration/support/stand_in/cmake.py").parent
# Some of the ops that the list of a real CANN lacks.
LACKING = re.compile(
    "PyFunc|Restore|Save|Checkpoint|Sharded|SparseApply.*Momentum|Iterator|Dataset|Summary|Mutex|"
    "TextFile|^DecodeImage|^ReadFile"
)


class Machine:
    """`env` is for the programs that run on it. `trace()` is what the stand-ins were asked."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.cann = self.folder / "cann"
        self.set_cann_version("9.1.0")
        tools = self.folder / "bin"
        tools.mkdir()
        run_cmake = f"exec {shlex.quote(sys.executable)} {shlex.quote(str(STAND_IN / 'cmake.py'))}"
        for name in ("cmake", "make"):
            (tools / name).write_text(f'#!/bin/sh\n{run_cmake} "$@"\n')
            (tools / name).chmod(0o755)
        self.env = {
            "ASCEND_HOME_PATH": self.cann,
            "ASCEND_OPP_PATH": self.cann / "opp",
            "ASCEND_CUSTOM_OPP_PATH": None,
            **dict.fromkeys(["ASCEND_DEVICE_ID", "DEVICE_ID", "RANK_ID"]),
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "SAMEBITS_BACKEND": None,
            "SAMEBITS_CACHE": self.folder / "cache",
            "STAND_IN_TRACE": self.folder / "trace",
        }
        self._keep_in_cache(libraries.kernel_library())

    def set_cann_version(self, version):
        path = self.cann / "share/info/runtime/version.info"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Version={version}\n")

    def trace(self):
        """The lines since the last call."""
        path = self.env["STAND_IN_TRACE"]
        lines = path.read_text().splitlines() if path.exists() else []
        path.write_text("")
        return lines

    def install_adapter(self):
        """The one for the installed TensorFlow."""
        tf = installed.tensorflow()
        native.library()
        self._keep_in_cache(libraries.glue_library(tf))
        listed = self.cann / "opp/built-in/framework/tensorflow/npu_supported_ops.json"
        listed.parent.mkdir(parents=True)
        ops = [op for op in dir(tf.raw_ops) if not LACKING.search(op)]
        listed.write_text(json.dumps({op: {} for op in ops}))
        name = "npu_bridge" if IS_TF1 else "npu_device"
        self.adapter = self.folder / "site" / name
        shutil.copytree(STAND_IN / name, self.adapter)
        (self.adapter / "STAND_IN").touch()
        sessions = self.adapter
        if name == "npu_device":
            sessions = self.adapter / "compat/v1"
            shutil.copy(STAND_IN / "npu_bridge/npu_init.py", sessions)
        engine = self.adapter / "_npu_ops.so"
        engine.write_bytes(_engine())
        self.sessions_library = sessions / "_tf_adapter.so"
        _link(STAND_IN / "sessions_library.cc", engine, "-o", self.sessions_library)
        package = toolchain.PACKAGE.parent
        paths = [self.adapter.parent, package, os.environ.get("PYTHONPATH")]
        self.env["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)

    def _keep_in_cache(self, library):
        """Outside Bazel, this saves building it again."""
        if library.parent != libraries.PREBUILT:
            self.env["SAMEBITS_CACHE"].mkdir(exist_ok=True)
            (self.env["SAMEBITS_CACHE"] / library.parent.name).symlink_to(library.parent)


def _link(*arguments):
    toolchain.run([*toolchain.compiler(), "-shared", "-fPIC", "-w", *arguments], "a stand-in")


@functools.lru_cache(maxsize=None)
def _engine():
    """The library's bytes. Each machine gets a copy."""
    tf = installed.tensorflow()
    flags = ["-std=c++14", "-DNDEBUG", f"-I{toolchain.source_root()}", f"-I{STAND_IN.parents[2]}"]
    flags += tf.sysconfig.get_compile_flags()
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "engine.so"
        _link(
            *flags,
            STAND_IN / "tf_adapter.cc",
            "-o",
            library,
            *tf.sysconfig.get_link_flags(),
            "-ldl",
        )
        return library.read_bytes()
