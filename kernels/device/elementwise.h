// The one driver: walks a core's share of the plan, tile by tile. It knows no op.
#ifndef KERNELS_DEVICE_ELEMENTWISE_H_
#define KERNELS_DEVICE_ELEMENTWISE_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/device/buffers.h"
#include "kernels/device/index_table.h"
#include "kernels/device/vector_loop.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

// While this bit of CTRL is 0, 16-bit arithmetic turns infinity into the maximum and NaN into 0.
// The vendor's pages disagree on its default, and InitSocState leaves it alone.
constexpr int8_t kNoSaturationBit = 48;

// Offsets are in elements.
struct Tile {
  uint64_t x_offset;
  uint64_t y_offset;
  uint64_t z_offset;
  uint32_t slices;
};

template <typename Op, ShapeRule kShapes>
class Driver {
  using Bits = typename Op::Bits;
  static constexpr uint32_t kLanes = kRegisterBytes / sizeof(Bits);

 public:
  __aicore__ inline Driver(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                           const Plan& plan)
      : plan_(plan),
        x_(x, plan.inputs[0].tensor, 0),
        y_(y, plan.inputs[1].tensor, 1),
        z_(z, plan.output, 2) {}

  __aicore__ inline void Run() {
    const uint64_t core = static_cast<uint64_t>(AscendC::GetBlockIdx());
    const uint64_t begin = FirstTile(core);
    const uint64_t end = FirstTile(core + 1);
    for (uint64_t number = begin; number < end; ++number) {
      const Tile tile = Locate(number);
      x_.Load(tile.x_offset, SlicesOf(plan_.inputs[0], tile));
      y_.Load(tile.y_offset, SlicesOf(plan_.inputs[1], tile));
      if (number == begin) {  // Built here, the tables cost no time: the first loads are in flight.
        x_table_ = BuildIndexTable<Bits>(plan_, plan_.inputs[0]);
        y_table_ = BuildIndexTable<Bits>(plan_, plan_.inputs[1]);
      }
      z_.NextSlot();
      ComputeTile(tile.slices);
      z_.Store(tile.z_offset, tile.slices);
    }
  }

 private:
  __aicore__ inline static uint64_t Smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

  __aicore__ inline uint64_t FirstTile(uint64_t core) const {
    return core * plan_.tiles_per_core + Smaller(core, plan_.cores_with_extra);
  }

  __aicore__ inline Tile Locate(uint64_t number) const {
    const bool across = plan_.across_runs != 0;
    const uint64_t period = across ? plan_.runs : plan_.tiles_per_run;
    const uint64_t slow = number / period;
    const uint64_t fast = number - slow * period;
    const uint64_t run = across ? fast : slow;
    const uint64_t first = (across ? slow : fast) * plan_.tile_slices;
    const uint64_t run_slices = plan_.dims[plan_.split_axis];

    Tile tile;
    tile.slices = static_cast<uint32_t>(Smaller(plan_.tile_slices, run_slices - first));
    tile.z_offset = (run * run_slices + first) * plan_.output.slice_elements;
    tile.x_offset = first * plan_.inputs[0].strides[plan_.split_axis];
    tile.y_offset = first * plan_.inputs[1].strides[plan_.split_axis];
    uint64_t rest = run;
    for (uint32_t axis = plan_.split_axis; axis-- > 0;) {
      const uint64_t outer = rest / plan_.dims[axis];
      const uint64_t position = rest - outer * plan_.dims[axis];
      tile.x_offset += position * plan_.inputs[0].strides[axis];
      tile.y_offset += position * plan_.inputs[1].strides[axis];
      rest = outer;
    }
    return tile;
  }

  __aicore__ inline uint32_t SlicesOf(const InputPlan& input, const Tile& tile) const {
    return input.strides[plan_.split_axis] == 0 ? 1 : tile.slices;
  }

  __aicore__ inline void ComputeTile(uint32_t slices) {
    const uint32_t x = plan_.inputs[0].access;
    const uint32_t y = plan_.inputs[1].access;
    if (x == kStream && y == kStream) {
      Compute<kStream, kStream>(slices);
    } else if (y == kPerRow) {
      Compute<kStream, kPerRow>(slices);
    } else if constexpr (kShapes == ShapeRule::kBroadcast) {
      if (x == kPerRow) {
        Compute<kPerRow, kStream>(slices);
      } else if (x == kStream) {
        Compute<kStream, kGather>(slices);
      } else if (y == kStream) {
        Compute<kGather, kStream>(slices);
      } else {
        Compute<kGather, kGather>(slices);
      }
    }
  }

  template <uint32_t kXAccess, uint32_t kYAccess>
  __aicore__ inline void Compute(uint32_t slices) {
    const uint32_t row_slices = static_cast<uint32_t>(Smaller(slices, plan_.row_slices));
    const uint32_t row_elements = row_slices * plan_.output.slice_elements;
    const uint16_t rows = static_cast<uint16_t>((slices + row_slices - 1) / row_slices);
    const uint16_t registers = static_cast<uint16_t>((row_elements + kLanes - 1) / kLanes);
    __ubuf__ Bits* x = x_.BeginVectorWork();
    __ubuf__ Bits* y = y_.BeginVectorWork();
    __ubuf__ Bits* z = z_.BeginVectorWork();
    asc_vf_call<VectorLoop<Op, Bits, kXAccess, kYAccess>>(
        z, x, y, x_table_, y_table_, plan_.output.row_pitch, plan_.inputs[0].tensor.row_pitch,
        plan_.inputs[1].tensor.row_pitch, rows, registers);
    x_.EndVectorWork();
    y_.EndVectorWork();
    z_.EndVectorWork();
  }

  const Plan& plan_;
  Buffers<Bits> x_;
  Buffers<Bits> y_;
  Buffers<Bits> z_;
  __ubuf__ Bits* x_table_ = nullptr;
  __ubuf__ Bits* y_table_ = nullptr;
};

// The whole body of a kernel, on each of plan.cores cores. z may be an input of its own shape.
template <typename Op, ShapeRule kShapes>
__aicore__ inline void RunElementwise(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                                      const Plan& plan) {
  AscendC::InitSocState();
  const int64_t callers_mode = AscendC::GetCtrlSpr<kNoSaturationBit, kNoSaturationBit>();
  AscendC::SetCtrlSpr<kNoSaturationBit, kNoSaturationBit>(1);
  Driver<Op, kShapes> driver(x, y, z, plan);
  driver.Run();
  AscendC::PipeBarrier<PIPE_ALL>();
  AscendC::SetCtrlSpr<kNoSaturationBit, kNoSaturationBit>(callers_mode);
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_ELEMENTWISE_H_
