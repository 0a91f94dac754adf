// What both drivers share: the three tensors' buffers, and the vector work between them.
#ifndef KERNELS_DEVICE_PIPELINE_H_
#define KERNELS_DEVICE_PIPELINE_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/device/buffers.h"
#include "kernels/device/vector_loop.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

template <typename Op, uint32_t kPath>
struct Pipeline {
  using Bits = typename Op::Bits;
  static constexpr uint32_t kXAccess = kPaths[kPath][0];
  static constexpr uint32_t kYAccess = kPaths[kPath][1];

  // From the current slots of x and y into the next slot of z.
  __aicore__ inline void Compute(uint32_t rows, uint32_t row_elements) {
    constexpr uint32_t kLanes = AscendC::GetVecLen() / sizeof(Bits);
    const uint16_t registers = static_cast<uint16_t>((row_elements + kLanes - 1) / kLanes);
    z.NextSlot();
    __ubuf__ Bits* x_tile = x.BeginVectorWork();
    __ubuf__ Bits* y_tile = y.BeginVectorWork();
    __ubuf__ Bits* z_tile = z.BeginVectorWork();
    asc_vf_call<VectorLoop<Op, Bits, kXAccess, kYAccess>>(z_tile, x_tile, y_tile, x_table, y_table,
                                                          z.RowPitch(), x.RowPitch(), y.RowPitch(),
                                                          static_cast<uint16_t>(rows), registers);
    x.EndVectorWork();
    y.EndVectorWork();
    z.EndVectorWork();
  }

  Buffers<Bits> x;
  Buffers<Bits> y;
  Buffers<Bits> z;
  __ubuf__ Bits* x_table;  // null unless the input is gathered
  __ubuf__ Bits* y_table;
};

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_PIPELINE_H_
