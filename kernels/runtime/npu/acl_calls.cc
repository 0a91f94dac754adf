#include "kernels/runtime/npu/acl_calls.h"

#include <string>

namespace samebits::npu {

void Check(aclError result, const char* call, SamebitsStatus status) {
  if (result == ACL_SUCCESS) {
    return;
  }
  std::string message = std::string(call) + " failed with error " + std::to_string(result) + ". ";
  if (result == ACL_ERROR_RT_MEMORY_ALLOCATION) {
    status = SAMEBITS_OUT_OF_MEMORY;
    message += "The NPU is out of memory: use smaller tensors, or another ASCEND_DEVICE_ID.";
  } else if (status == SAMEBITS_UNAVAILABLE) {
    message += "The NPU cannot be reached: see whether `npu-smi info` shows it to this user.";
  } else {
    message += "Please report this, with the output of `samebits doctor`.";
  }
  // CANN's own text goes last, because it may be too long for a SamebitsError and be cut off.
  if (const char* text = aclGetRecentErrMsg()) {
    message += std::string(" CANN says: ") + text;
  }
  throw Failure(status, message);
}

void Ignore(aclError result) noexcept {
  if (result != ACL_SUCCESS) {
    aclGetRecentErrMsg();
  }
}

aclrtContext CurrentContext() {
  aclrtContext context = nullptr;
  const aclError result = aclrtGetCurrentContext(&context);
  Ignore(result);
  return result == ACL_SUCCESS ? context : nullptr;
}

}  // namespace samebits::npu
