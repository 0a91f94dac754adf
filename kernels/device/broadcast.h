// The driver for every shape that is not flat.
#ifndef KERNELS_DEVICE_BROADCAST_H_
#define KERNELS_DEVICE_BROADCAST_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/device/index_table.h"
#include "kernels/device/pipeline.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

// Offsets are in elements.
struct Tile {
  uint64_t offsets[kInputs];
  uint64_t z_offset;
  uint32_t slices;
};

__aicore__ inline bool HasAxis(const TensorPlan& input, uint32_t axis) {
  return (input.axes >> axis & 1) != 0;
}

__aicore__ inline uint64_t FirstTile(const BroadcastPlan& plan, uint64_t core) {
  return core * plan.tiles_per_core + Smaller<uint64_t>(core, plan.cores_with_extra);
}

__aicore__ inline Tile Locate(const BroadcastPlan& plan, uint64_t number) {
  const bool across = plan.across_runs != 0;
  const uint64_t period = across ? plan.runs : plan.tiles_per_run;
  const uint64_t slow = number / period;
  const uint64_t fast = number - slow * period;
  const uint64_t run = across ? fast : slow;
  const uint64_t first = (across ? slow : fast) * plan.tile_slices;
  const uint64_t run_slices = plan.dims[plan.split_axis];

  Tile tile{};
  tile.slices = static_cast<uint32_t>(Smaller<uint64_t>(plan.tile_slices, run_slices - first));
  tile.z_offset = (run * run_slices + first) * plan.output.slice_elements;
  uint64_t strides[kInputs] = {plan.inputs[0].slice_elements, plan.inputs[1].slice_elements};
  uint64_t rest = run;
  for (uint32_t axis = plan.split_axis + 1; axis-- > 0;) {
    uint64_t position = first;
    if (axis != plan.split_axis) {
      const uint64_t outer = rest / plan.dims[axis];
      position = rest - outer * plan.dims[axis];
      rest = outer;
    }
    for (uint32_t i = 0; i < kInputs; ++i) {
      if (HasAxis(plan.inputs[i], axis)) {
        tile.offsets[i] += position * strides[i];
        strides[i] *= plan.dims[axis];
      }
    }
  }
  return tile;
}

template <typename Op, uint32_t kPath>
__aicore__ inline void RunTiles(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                                const BroadcastPlan& plan) {
  static_assert(kPath >= kFlatPaths, "This path takes a FlatPlan");
  using P = Pipeline<Op, kPath>;
  using Bits = typename P::Bits;
  P pipeline{Buffers<Bits>(x, plan.inputs[0], 0), Buffers<Bits>(y, plan.inputs[1], 1),
             Buffers<Bits>(z, plan.output, 2), nullptr, nullptr};

  const uint64_t core = static_cast<uint64_t>(AscendC::GetBlockIdx());
  const uint64_t begin = FirstTile(plan, core);
  const uint64_t end = FirstTile(plan, core + 1);
  for (uint64_t number = begin; number < end; ++number) {
    const Tile tile = Locate(plan, number);
    pipeline.x.Load(tile.offsets[0], HasAxis(plan.inputs[0], plan.split_axis) ? tile.slices : 1);
    pipeline.y.Load(tile.offsets[1], HasAxis(plan.inputs[1], plan.split_axis) ? tile.slices : 1);
    if (number == begin) {  // Built here, the tables cost no time: the first loads are in flight.
      if constexpr (P::kXAccess == kGather) {
        pipeline.x_table = BuildIndexTable<Bits>(plan, 0, 0);
      }
      if constexpr (P::kYAccess == kGather) {
        pipeline.y_table = BuildIndexTable<Bits>(plan, 1, P::kXAccess == kGather ? 1 : 0);
      }
    }
    const uint32_t row_slices = Smaller<uint32_t>(tile.slices, plan.row_slices);
    pipeline.Compute((tile.slices + row_slices - 1) / row_slices,
                     row_slices * plan.output.slice_elements);
    pipeline.z.Store(tile.z_offset, tile.slices);
  }
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_BROADCAST_H_
