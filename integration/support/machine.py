"""A machine with stand-ins for CANN and an adapter. Their results are the simulator's."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from samebits.native import toolchain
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
        shutil.copyfile(project_file("integration/support/engine.so"), engine)
        self.sessions_library = sessions / "_tf_adapter.so"
        _link(STAND_IN / "sessions_library.cc", engine, "-o", self.sessions_library)
        package = toolchain.PACKAGE.parent
        paths = [self.adapter.parent, package, os.environ.get("PYTHONPATH")]
        self.env["PYTHONPATH"] = os.pathsep.join(str(path) for path in paths if path)


def _link(*arguments):
    toolchain.run([*toolchain.compiler(), "-shared", "-fPIC", "-w", *arguments], "a stand-in")
