#include "kernels/sim/core.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/sim/float_flags.h"

namespace samebits::sim {
namespace {

struct alignas(kVectorBytes) Line {
  uint8_t bytes[kVectorBytes];
};

// The line to spare lets a masked store at the very end blend a whole register.
uint8_t* Reserve(std::vector<Line>& memory, uint64_t bytes) {
  const uint64_t lines = bytes / kVectorBytes + 2;
  if (memory.size() < lines) {
    memory.resize(lines);
  }
  return reinterpret_cast<uint8_t*>(memory.data());
}

// Four bytes of copies of an element of 2 or 4 bytes.
uint32_t Repeated(const uint8_t* element, uint32_t bytes) {
  uint16_t halves[2];
  std::memcpy(&halves[0], element, sizeof(uint16_t));
  std::memcpy(&halves[1], element + bytes - sizeof(uint16_t), sizeof(uint16_t));
  return halves[0] | uint32_t{halves[1]} << 16;
}

}  // namespace

void RunCores(const Launch& launch, uint32_t begin, uint32_t end, Observer* observer) {
  thread_local std::vector<Line> ub;
  thread_local std::vector<Line> uninitialized;
  const ScopedFloatFlags flags(kDefaultFloatFlags);
  Core& core = current_core;
  core.count = launch.cores;
  core.ub = Reserve(ub, launch.ub_bytes);
  core.ub_bytes = launch.ub_bytes;
  core.observer = observer;
  core.has_data = observer == nullptr || observer->NeedsData();
  core.uninitialized = observer == nullptr ? nullptr : Reserve(uninitialized, launch.ub_bytes);
  for (core.index = begin; core.index < end; ++core.index) {
    core.saturates = true;
    if (observer != nullptr) {
      observer->OnCoreStart();
    }
    launch.kernel();
    if (observer != nullptr) {
      observer->OnCoreEnd();
    }
  }
}

void Move(const Transfer& transfer) {
  const uint32_t element = transfer.ends.element_bytes;
  uint8_t* const ub = current_core.ub;
  for (uint32_t block = 0; block < transfer.block_count; ++block) {
    uint8_t* local = ub + transfer.LocalAt(block);
    if (transfer.is_store) {
      std::memcpy(transfer.GlobalAt(block), local, transfer.block_bytes);
      continue;
    }
    // A load pads each block with copies of its first element. The data goes over those that are
    // too many, because a fill of a fixed size is the cheaper one.
    if (transfer.PaddedBytes() != transfer.block_bytes) {
      uint32_t words[kDataBlockBytes / sizeof(uint32_t)];
      std::fill(std::begin(words), std::end(words), Repeated(transfer.GlobalAt(block), element));
      std::memcpy(local + transfer.PaddedBytes() - kDataBlockBytes, words, kDataBlockBytes);
    }
    std::memcpy(local, transfer.GlobalAt(block), transfer.block_bytes);
  }
}

void ForEachElement(const NdTransfer& transfer,
                    const std::function<void(uint64_t, uint64_t)>& visit) {
  for (uint64_t element = 0; element < transfer.Elements(); ++element) {
    uint64_t global = 0;
    uint64_t local = 0;
    uint64_t rest = element;
    for (uint32_t axis = 0; axis < NdTransfer::kAxes; ++axis) {
      global += rest % transfer.sizes[axis] * transfer.global_strides[axis];
      local += rest % transfer.sizes[axis] * transfer.local_strides[axis];
      rest /= transfer.sizes[axis];
    }
    visit(global * transfer.ends.element_bytes, local * transfer.ends.element_bytes);
  }
}

void Move(const NdTransfer& transfer) {
  const Endpoints& ends = transfer.ends;
  ForEachElement(transfer, [&](uint64_t global, uint64_t local) {
    std::memcpy(current_core.ub + ends.local + local, ends.global + global, ends.element_bytes);
  });
}

}  // namespace samebits::sim
