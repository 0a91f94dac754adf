#include "kernels/runtime/npu/device.h"

#include <cstdlib>

namespace samebits::npu {
namespace {

int32_t WantedId() {
  const char* variable = std::getenv("ASCEND_DEVICE_ID");
  const std::string text = variable == nullptr || *variable == '\0' ? "0" : variable;
  if (text.size() > 9 || text.find_first_not_of("0123456789") != std::string::npos) {
    throw Failure(SAMEBITS_UNAVAILABLE, "ASCEND_DEVICE_ID is '" + text +
                                            "'. Set it to the number of one NPU, or unset it.");
  }
  return std::stoi(text);
}

void RequireDevice(int32_t id) {
  uint32_t count = 0;
  Check(aclrtGetDeviceCount(&count), "aclrtGetDeviceCount", SAMEBITS_UNAVAILABLE);
  if (static_cast<uint32_t>(id) >= count) {
    throw Failure(SAMEBITS_UNAVAILABLE,
                  "There is no NPU number " + std::to_string(id) + ": ACL sees " +
                      std::to_string(count) +
                      ". Check ASCEND_DEVICE_ID and ASCEND_RT_VISIBLE_DEVICES against "
                      "`npu-smi info`.");
  }
}

std::string NameOf950() {
  const char* name = aclrtGetSocName();
  Check(name == nullptr ? ACL_ERROR_INTERNAL_ERROR : ACL_SUCCESS, "aclrtGetSocName",
        SAMEBITS_UNAVAILABLE);
  if (std::string(name).rfind("Ascend950", 0) != 0) {
    throw Failure(SAMEBITS_UNAVAILABLE,
                  std::string("This NPU is an ") + name +
                      ", and the kernels are for the Ascend 950PR and 950DT only. "
                      "SAMEBITS_BACKEND=sim runs them on the host.");
  }
  return name;
}

uint64_t Ask(int32_t id, aclrtDevAttr attribute) {
  int64_t value = 0;
  Check(aclrtGetDeviceInfo(static_cast<uint32_t>(id), attribute, &value), "aclrtGetDeviceInfo",
        SAMEBITS_UNAVAILABLE);
  return value < 0 ? 0 : static_cast<uint64_t>(value);
}

}  // namespace

Device::Device() : id_(WantedId()) {
  // If ACL was initialised already, aclInit says so, but still takes a reference that we must
  // release.
  const aclError result = aclInit(nullptr);
  if (result == ACL_ERROR_REPEAT_INITIALIZE) {
    Ignore(result);
  } else {
    Check(result, "aclInit", SAMEBITS_UNAVAILABLE);
  }
  aclrtContext callers = CurrentContext();
  try {
    Open();
  } catch (...) {
    Release(callers);
    throw;
  }
  const ContextOnExit restore(callers);
}

Device::~Device() {
  aclrtContext callers = CurrentContext();
  // The default context is not made current again, because the reset may destroy it.
  Release(callers == default_context_ ? nullptr : callers);
}

void Device::Open() {
  RequireDevice(id_);
  soc_name_ = NameOf950();
  Check(aclrtSetDevice(id_), "aclrtSetDevice", SAMEBITS_UNAVAILABLE);
  is_set_ = true;
  Check(aclrtGetCurrentContext(&default_context_), "aclrtGetCurrentContext", SAMEBITS_UNAVAILABLE);
  // ACL's figure for the unified buffer leaves room for SIMT's cache, so it errs on the safe side.
  chip_ = {static_cast<uint32_t>(Ask(id_, ACL_DEV_ATTR_VECTOR_CORE_NUM)),
           Ask(id_, ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE), Ask(id_, ACL_DEV_ATTR_L2_CACHE_SIZE)};
}

void Device::Release(aclrtContext callers) const {
  if (is_set_) {
    const ContextOnExit restore(callers);
    Ignore(aclrtResetDevice(id_));
  }
  Ignore(aclFinalizeReference(nullptr));  // aclFinalize would end ACL for every user.
}

}  // namespace samebits::npu
