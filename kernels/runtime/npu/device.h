// This process's hold on ACL and on one Ascend 950. ACL counts both holds, so other users of it in
// the process keep theirs when this one ends.
#ifndef KERNELS_RUNTIME_NPU_DEVICE_H_
#define KERNELS_RUNTIME_NPU_DEVICE_H_

#include <cstdint>
#include <string>

#include "kernels/runtime/npu/acl_calls.h"
#include "kernels/tiling/tiling.h"

namespace samebits::npu {

class Device {
 public:
  // Opens the one that ASCEND_DEVICE_ID names, by default 0. Throws a Failure for any other chip.
  Device();
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  int32_t id() const { return id_; }
  const std::string& soc_name() const { return soc_name_; }
  const Chip& chip() const { return chip_; }
  aclrtContext default_context() const { return default_context_; }

 private:
  void Open();
  void Release(aclrtContext callers) const;

  int32_t id_;
  std::string soc_name_;
  Chip chip_{};
  aclrtContext default_context_ = nullptr;
  bool is_set_ = false;
};

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_DEVICE_H_
