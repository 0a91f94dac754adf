// What tiling tells the kernel. Plain data, because it is copied to the device byte for byte.
//
// The output is cut along one merged axis, the split axis. A slice is one step along that axis,
// with all the axes inside it, and a run is the slices of one whole split axis. A tile is some
// slices of a run, so it is contiguous in global memory, in the output and in both inputs.
//
// In the unified buffer a tile is a stack of rows, each a whole number of registers, so the vector
// loop needs no mask: lanes past the data are computed and never stored to global memory.
#ifndef KERNELS_TILING_PLAN_H_
#define KERNELS_TILING_PLAN_H_

#include <cstdint>

namespace samebits {

constexpr uint32_t kInputs = 2;
constexpr uint32_t kMaxAxes = 8;
// Double buffering, twice over: with four slots, tiles can be short and still hide memory's
// latency.
constexpr uint32_t kSlots = 4;
constexpr uint32_t kRegisterBytes = 256;
constexpr uint32_t kBlockBytes = 32;  // the unit of the unified buffer

enum class ShapeRule : uint8_t {
  kBroadcast,         // NumPy broadcasting of either or both inputs
  kSameOrOneElement,  // the second input is shaped as the first, or as [1] or []
};

// How the vector loop gets a register of an input.
constexpr uint32_t kStream = 0;  // consecutive elements
constexpr uint32_t kPerRow = 1;  // one element for the whole row
constexpr uint32_t kGather = 2;  // through an index table that every row shares

struct TensorPlan {
  uint64_t elements;
  uint32_t slice_elements;   // of this tensor in one slice
  uint32_t row_pitch;        // elements from one row to the next in the unified buffer
  uint32_t padded_rows;      // nonzero if each slice is a transfer block, row_pitch apart
  uint32_t buffer_elements;  // in each slot
  uint32_t buffer_address;   // of slot 0, in bytes; the others follow it
  uint32_t bypass_l2;
};

struct InputPlan {
  TensorPlan tensor;
  uint64_t strides[kMaxAxes];  // elements per step on the axes up to the split axis; 0 broadcasts
  // kGather: lane j of a row reads element sum_k index_weights[k] * (j / step_k), where step_k is
  // the number of output elements in one step along axis k.
  int32_t index_weights[kMaxAxes];
  uint32_t index_address;
  uint32_t access;
};

// j / step is (j * multiplier) >> shift for every j below 2^15.
struct Divider {
  int32_t multiplier;
  int32_t shift;
};

struct Plan {
  InputPlan inputs[kInputs];
  TensorPlan output;
  uint64_t dims[kMaxAxes];
  Divider dividers[kMaxAxes];

  uint64_t runs;
  uint64_t tiles_per_run;
  // Core c owns the tiles from number c * tiles_per_core + min(c, cores_with_extra).
  uint64_t tiles_per_core;
  uint32_t cores_with_extra;
  uint32_t across_runs;  // nonzero if tiles are numbered across the runs, not along each
  uint32_t cores;        // at least 1, even for an empty output

  uint32_t axes;
  uint32_t split_axis;
  uint32_t tile_slices;
  uint32_t row_slices;
  uint32_t ub_bytes;  // in use
};

}  // namespace samebits

#endif  // KERNELS_TILING_PLAN_H_
