// The driver for equal shapes and scalars. Short launches are the common ones, so it reads little
// and divides by nothing but powers of two.
#ifndef KERNELS_DEVICE_FLAT_H_
#define KERNELS_DEVICE_FLAT_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/device/pipeline.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

template <typename Bits, uint32_t kAccess>
__aicore__ inline Buffers<Bits> FlatBuffers(__gm__ uint8_t* address, const FlatPlan& plan,
                                            uint32_t number) {
  const uint32_t tile_bytes = plan.tile_lines * kLineBytes;
  TensorPlan tensor{};
  tensor.elements = kAccess == kStream ? plan.elements : 1;
  tensor.buffer_address = number * kSlots * tile_bytes;
  tensor.buffer_elements = tile_bytes / sizeof(Bits);
  tensor.slice_elements = 1;
  tensor.bypass_l2 = number < kInputs ? plan.bypass_l2[number] : 0;
  return Buffers<Bits>(address, tensor, number);
}

template <typename Op, uint32_t kPath>
__aicore__ inline void RunTiles(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                                const FlatPlan& plan) {
  static_assert(kPath < kFlatPaths, "This path takes a BroadcastPlan");
  using P = Pipeline<Op, kPath>;
  using Bits = typename P::Bits;
  constexpr uint32_t kLanes = AscendC::GetVecLen() / sizeof(Bits);
  constexpr uint64_t kLineElements = kLineBytes / sizeof(Bits);
  P pipeline{FlatBuffers<Bits, P::kXAccess>(x, plan, 0), FlatBuffers<Bits, P::kYAccess>(y, plan, 1),
             FlatBuffers<Bits, kStream>(z, plan, 2), nullptr, nullptr};

  const uint64_t tile = plan.tile_lines * kLineElements;
  const uint64_t share = plan.core_lines * kLineElements;
  const uint64_t begin = static_cast<uint64_t>(AscendC::GetBlockIdx()) * share;
  const uint64_t end = Smaller(begin + share, plan.elements);
  for (uint64_t at = begin; at < end; at += tile) {
    const uint32_t count = static_cast<uint32_t>(Smaller(tile, end - at));
    const uint32_t reach = (count + kLanes - 1) & ~(kLanes - 1);
    pipeline.x.Shorten(reach);
    pipeline.y.Shorten(reach);
    pipeline.z.Shorten(reach);
    pipeline.x.Load(P::kXAccess == kStream ? at : 0, P::kXAccess == kStream ? count : 1);
    pipeline.y.Load(P::kYAccess == kStream ? at : 0, P::kYAccess == kStream ? count : 1);
    pipeline.Compute(1, count);
    pipeline.z.Store(at, count);
  }
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_FLAT_H_
