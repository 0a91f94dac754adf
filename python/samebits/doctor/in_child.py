"""The questions that load native code. The doctor asks them through samebits.probe."""

from __future__ import annotations

import ctypes

from samebits import installed
from samebits.building import cann, operator_package
from samebits.errors import SamebitsError

_ALREADY_INITIALIZED = 100002


def tensorflow_version() -> str:
    return str(installed.tensorflow().__version__)


def current_package() -> str | None:
    package = operator_package.find()
    return str(package) if package else None


def npus() -> tuple[str, int]:
    """Their name and number, straight from ACL, so that it works when our kernels do not build."""
    try:
        acl = ctypes.CDLL(str(cann.home() / "lib64/libacl_rt.so"))
    except OSError as error:
        raise cann.load_error(error) from error
    acl.aclrtGetSocName.restype = acl.aclGetRecentErrMsg.restype = ctypes.c_char_p

    def check(call: str, result: int) -> None:
        if result not in (0, _ALREADY_INITIALIZED):
            text = (acl.aclGetRecentErrMsg() or b"nothing").decode(errors="replace")
            raise SamebitsError(
                f"{call} failed with error {result}. See whether `npu-smi info` shows an NPU to "
                f"this user. CANN says: {text}"
            )

    check("aclInit", acl.aclInit(None))
    try:
        count = ctypes.c_uint32()
        check("aclrtGetDeviceCount", acl.aclrtGetDeviceCount(ctypes.byref(count)))
        return (acl.aclrtGetSocName() or b"unnamed chip").decode(errors="replace"), count.value
    finally:
        acl.aclFinalizeReference(None)
