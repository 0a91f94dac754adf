#include "kernels/runtime/npu/workspace.h"

namespace samebits::npu {
namespace {

// Whole huge pages, so that tensors of nearly one size share an allocation.
constexpr uint64_t kPageBytes = uint64_t{2} << 20U;

}  // namespace

void DeviceBuffer::Reserve(uint64_t bytes) {
  if (bytes <= capacity_) {
    return;
  }
  *this = {};  // first, so that the old and the new never need room together
  const uint64_t capacity = (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
  void* memory = nullptr;
  Check(aclrtMalloc(&memory, capacity, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
  memory_.reset(memory);
  capacity_ = capacity;
}

void DeviceBuffer::Fill(uint8_t value, uint64_t bytes) const {
  Check(aclrtMemset(memory_.get(), capacity_, value, bytes), "aclrtMemset");
}

void DeviceBuffer::CopyFrom(const uint8_t* host, uint64_t bytes) const {
  Check(aclrtMemcpy(memory_.get(), capacity_, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE),
        "aclrtMemcpy to the device");
}

void DeviceBuffer::CopyTo(uint8_t* host, uint64_t bytes) const {
  Check(aclrtMemcpy(host, bytes, memory_.get(), bytes, ACL_MEMCPY_DEVICE_TO_HOST),
        "aclrtMemcpy to the host");
}

void Workspace::Reserve(const Job& job) {
  for (uint32_t i = 0; i < kInputs; ++i) {
    inputs[i].Reserve(job.input_bytes[i]);
  }
  output.Reserve(job.output_bytes);
}

}  // namespace samebits::npu
