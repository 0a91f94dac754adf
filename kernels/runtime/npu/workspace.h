// Device memory for one job's tensors, kept for the next job.
#ifndef KERNELS_RUNTIME_NPU_WORKSPACE_H_
#define KERNELS_RUNTIME_NPU_WORKSPACE_H_

#include <cstdint>

#include "kernels/runtime/job.h"
#include "kernels/runtime/npu/acl_calls.h"

namespace samebits::npu {

// Everything here needs a current context, and no kernel may be using the memory.
class DeviceBuffer {
 public:
  void Reserve(uint64_t bytes);
  void Fill(uint8_t value, uint64_t bytes) const;
  void CopyFrom(const uint8_t* host, uint64_t bytes) const;
  void CopyTo(uint8_t* host, uint64_t bytes) const;
  uint8_t* address() const { return static_cast<uint8_t*>(memory_.get()); }

 private:
  Owned<aclrtFree> memory_;
  uint64_t capacity_ = 0;
};

struct Workspace {
  void Reserve(const Job& job);

  DeviceBuffer inputs[kInputs];
  DeviceBuffer output;
};

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_WORKSPACE_H_
