// A kernel: sets the core up, and walks its share of the plan, tile by tile. It knows no op.
//
// Only transfers write global memory, and no scalar does. --cce-no-dcache-flush relies on that.
#ifndef KERNELS_DEVICE_ELEMENTWISE_H_
#define KERNELS_DEVICE_ELEMENTWISE_H_

#include <cstdint>
#include <type_traits>

#include "kernel_operator.h"
#include "kernels/device/broadcast.h"
#include "kernels/device/flat.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

// While this bit of CTRL is 0, 16-bit arithmetic turns infinity into the maximum and NaN into 0.
// The vendor's pages disagree on its default, and InitSocState leaves it alone.
constexpr int8_t kNoSaturationBit = 48;

template <uint32_t kPath>
using PlanOf = typename std::conditional<(kPath < kFlatPaths), FlatPlan, BroadcastPlan>::type;

// The whole body of a kernel, on each of the plan's cores. z may be an input of its own shape.
template <typename Op, uint32_t kPath>
__aicore__ inline void RunElementwise(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                                      const PlanOf<kPath>& plan) {
  AscendC::InitSocState();
  const int64_t callers_mode = AscendC::GetCtrlSpr<kNoSaturationBit, kNoSaturationBit>();
  AscendC::SetCtrlSpr<kNoSaturationBit, kNoSaturationBit>(1);
  RunTiles<Op, kPath>(x, y, z, plan);
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::SetCtrlSpr<kNoSaturationBit, kNoSaturationBit>(callers_mode);
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_ELEMENTWISE_H_
