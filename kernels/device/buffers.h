// One tensor's ring of buffers, and the transfers between it and global memory.
#ifndef KERNELS_DEVICE_BUFFERS_H_
#define KERNELS_DEVICE_BUFFERS_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

// Each slot has a mutex of its own, which a pipe holds while it works on that slot.
template <typename Bits>
class Buffers {
 public:
  __aicore__ inline Buffers(__gm__ uint8_t* address, const TensorPlan& plan, uint32_t number)
      : plan_(plan), first_mutex_(number * kSlots), extent_(plan.buffer_elements) {
    global_.SetGlobalBuffer(reinterpret_cast<__gm__ Bits*>(address), plan.elements);
    if (plan.bypass_l2 != 0) {
      global_.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);
    }
  }

  __aicore__ inline void NextSlot() { slot_ = (slot_ + 1) % kSlots; }

  // The vector work on the next tiles reaches only so many elements of a slot.
  __aicore__ inline void Shorten(uint32_t elements) { extent_ = elements; }

  __aicore__ inline uint32_t RowPitch() const { return plan_.row_pitch; }

  __aicore__ inline __ubuf__ Bits* BeginVectorWork() {
    AscendC::Mutex::Lock<PIPE_V>(Mutex());
    return reinterpret_cast<__ubuf__ Bits*>(Local().GetPhyAddr());
  }

  __aicore__ inline void EndVectorWork() { AscendC::Mutex::Unlock<PIPE_V>(Mutex()); }

  // Makes the current slot hold these slices. A broadcast input often has them there already.
  __aicore__ inline void Load(uint64_t offset, uint32_t slices) {
    if (offset == held_offset_ && slices <= held_slices_) {
      return;
    }
    NextSlot();
    held_offset_ = offset;
    held_slices_ = slices;
    const AscendC::DataCopyExtParams blocks(BlockCount(slices), BlockBytes(slices), 0, Gap(), 0);
    const AscendC::DataCopyPadExtParams<Bits> no_padding;
    AscendC::Mutex::Lock<PIPE_MTE2>(Mutex());
    AscendC::DataCopyPad(Local(), global_[offset], blocks, no_padding);
    AscendC::Mutex::Unlock<PIPE_MTE2>(Mutex());
  }

  __aicore__ inline void Store(uint64_t offset, uint32_t slices) {
    const AscendC::DataCopyExtParams blocks(BlockCount(slices), BlockBytes(slices), Gap(), 0, 0);
    AscendC::Mutex::Lock<PIPE_MTE3>(Mutex());
    AscendC::DataCopyPad(global_[offset], Local(), blocks);
    AscendC::Mutex::Unlock<PIPE_MTE3>(Mutex());
  }

 private:
  static constexpr uint32_t kBytes = sizeof(Bits);

  __aicore__ inline AscendC::MutexID Mutex() const {
    return static_cast<AscendC::MutexID>(first_mutex_ + slot_);
  }

  __aicore__ inline AscendC::LocalTensor<Bits> Local() const {
    const uint32_t address = plan_.buffer_address + slot_ * plan_.buffer_elements * kBytes;
    return AscendC::LocalTensor<Bits>(AscendC::TPosition::VECCALC, address, extent_);
  }

  __aicore__ inline uint16_t BlockCount(uint32_t slices) const {
    return static_cast<uint16_t>(plan_.padded_rows != 0 ? slices : 1);
  }

  __aicore__ inline uint32_t BlockBytes(uint32_t slices) const {
    return (plan_.padded_rows != 0 ? 1 : slices) * plan_.slice_elements * kBytes;
  }

  // In 32-byte blocks. Rounding down is right, because the transfer itself pads to a block.
  __aicore__ inline uint32_t Gap() const {
    return plan_.padded_rows != 0 ? (plan_.row_pitch - plan_.slice_elements) * kBytes / kBlockBytes
                                  : 0;
  }

  TensorPlan plan_;
  AscendC::GlobalTensor<Bits> global_;
  uint32_t first_mutex_;
  uint32_t extent_;
  uint32_t slot_ = 0;
  uint64_t held_offset_ = 0;
  uint32_t held_slices_ = 0;
};

template <typename Number>
__aicore__ inline Number Smaller(Number a, Number b) {
  return a < b ? a : b;
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_BUFFERS_H_
