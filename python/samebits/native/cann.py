"""Where CANN is, its version and its compiler, and which NPUs its runtime ACL sees."""

from __future__ import annotations

import ctypes
import os
import platform
import re
import shutil
from pathlib import Path

from samebits.base.errors import SamebitsError

HOME_VARIABLE = "ASCEND_HOME_PATH"
OLDEST_VERSION = (9, 1)  # the first that supports the Ascend 950
SETUP = "Install the CANN toolkit, 9.1 or newer, and run: source /usr/local/Ascend/cann/set_env.sh"
DRIVER_FIX = "See that `npu-smi info` works, and that the driver is one for this version of CANN."


def is_configured() -> bool:
    return bool(os.environ.get(HOME_VARIABLE))


def has_driver() -> bool:
    """The driver makes this file on a machine with an NPU, whether or not CANN is set up."""
    return os.path.exists("/dev/davinci_manager")


def home() -> Path:
    """The folder of the toolkit, with links resolved: `cann` is a link that an upgrade moves."""
    if not is_configured():
        raise SamebitsError(f"CANN was not found: {HOME_VARIABLE} is not set. {SETUP}")
    folder = Path(os.path.realpath(os.environ[HOME_VARIABLE]))
    if not os.path.isdir(folder):
        raise SamebitsError(
            f"CANN was not found: {HOME_VARIABLE} names {folder}, which is not a folder. {SETUP}"
        )
    return folder


def _host_folder() -> Path:
    return home() / f"{platform.machine()}-linux"


def _version_files() -> list[str]:
    """The text of each file that states a version: the toolkit's, then its components'."""
    components = [home() / "share/info" / name for name in ("runtime", "asc-devkit")]
    paths = [_host_folder() / "ascend_toolkit_install.info"]
    paths += [folder / "version.info" for folder in components]
    return [path.read_text(errors="replace") for path in paths if os.access(path, os.R_OK)]


def version() -> str | None:
    """Such as "9.1.0", or None if the installation does not say."""
    found = re.search(r'^version="?([^\s"]+)', "\n".join(_version_files()), re.I | re.M)
    return found.group(1) if found else None


def require() -> Path:
    """home(), unless that CANN is known to be too old for the 950."""
    numbers = re.match(r"(\d+)\.(\d+)", version() or "")
    if numbers and tuple(map(int, numbers.groups())) < OLDEST_VERSION:
        raise SamebitsError(f"CANN {version()} in {home()} is too old for the Ascend 950. {SETUP}")
    return home()


def identity() -> str:
    """For cache keys: differs for another CANN, even one installed over this one."""
    return repr((str(home()), platform.machine(), _version_files()))


def bisheng() -> Path:
    """CANN's compiler. This toolkit's own comes before one on PATH, which may be another's."""
    folders = [_host_folder() / "ccec_compiler/bin", home() / "tools/ccec_compiler/bin"]
    found = shutil.which("bisheng", path=os.pathsep.join(map(str, [*folders, home() / "bin"])))
    found = found or shutil.which("bisheng")
    if not found:
        raise SamebitsError(
            f"CANN's compiler, bisheng, is neither in {folders[0]} nor on PATH. "
            f"The runtime package alone does not have it. {SETUP}"
        )
    return Path(found).absolute()


def load_error(error: OSError) -> SamebitsError:
    """For a library of CANN's, or one that links them, that would not load."""
    return SamebitsError(
        f"Cannot load the NPU's libraries: {error}. Install the NPU's driver, and before starting "
        f"Python run: source {home() / 'set_env.sh'}"
    )


# The rest asks ACL directly, so that it works when our kernels do not build. Call it in a child
# process, because loading CANN's libraries can crash.
_ALREADY_INITIALIZED = 100002


def _acl() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(home() / "lib64/libacl_rt.so"))
    except OSError as error:
        raise load_error(error) from error


def _text(function: ctypes._NamedFuncPointer) -> str:
    function.restype = ctypes.c_char_p
    return (function() or b"").decode(errors="replace")


def soc_name() -> str:
    """Such as "Ascend950PR", or "" if ACL does not say."""
    return _text(_acl().aclrtGetSocName)


def npus() -> tuple[str, int]:
    """Their name and number."""
    acl, count = _acl(), ctypes.c_uint32()

    def check(call: str, result: int) -> None:
        if result not in (0, _ALREADY_INITIALIZED):
            raise SamebitsError(
                f"{call} failed with error {result}. See whether `npu-smi info` shows an NPU to "
                f"this user. CANN says: {_text(acl.aclGetRecentErrMsg) or 'nothing'}"
            )

    check("aclInit", acl.aclInit(None))
    try:
        check("aclrtGetDeviceCount", acl.aclrtGetDeviceCount(ctypes.byref(count)))
        return soc_name() or "unnamed chip", count.value
    finally:
        acl.aclFinalizeReference(None)
