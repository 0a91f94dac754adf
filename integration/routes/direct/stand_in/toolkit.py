"""A folder laid out as CANN's, holding the real ACL headers and the stand-ins."""

import os
import platform
import shlex
import subprocess
import sys

import runfiles

from samebits.native import toolchain
from tests.support.programs import project_file

SOC_NAME = "Ascend950 stand-in (the simulator, not an NPU)"


def _acl_headers():
    files = runfiles.Create()
    if files is not None:
        return os.path.dirname(os.path.dirname(files.Rlocation("acl_headers/include/acl/acl.h")))
    install = [sys.executable, str(project_file("tools/bootstrap.py")), "path", "acl-headers"]
    return subprocess.check_output(install, text=True).strip() + "/include"


def create(home):
    """Returns the variables that CANN's set_env.sh would set."""
    here = project_file("integration/routes/direct/stand_in/acl.cc").parent
    host = home / f"{platform.machine()}-linux"
    bisheng = host / "ccec_compiler/bin/bisheng"
    bisheng.parent.mkdir(parents=True)
    command = " ".join(shlex.quote(str(word)) for word in (sys.executable, here / "bisheng.py"))
    bisheng.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    bisheng.chmod(0o755)
    (host / "ascend_toolkit_install.info").write_text("version=9.1.0-stand-in\n")
    (home / "include").symlink_to(_acl_headers())
    (home / "lib64").mkdir()
    flags = ["-std=c++17", "-shared", "-fPIC", f"-I{here.parents[3]}", f"-I{home / 'include'}"]
    output = ["-o", home / "lib64/libacl_rt.so"]
    toolchain.run([*toolchain.compiler(), *flags, here / "acl.cc", *output], "the stand-in for ACL")
    return {"ASCEND_HOME_PATH": home, "LD_LIBRARY_PATH": home / "lib64", "ASCEND_DEVICE_ID": None}
