// What tiling tells the kernel. Plain data, because it is copied to the device byte for byte.
//
// A core works tile by tile. In the unified buffer a tile is a stack of rows, each a whole number
// of registers, so the vector loop needs no mask: lanes past the data are computed and never stored
// to global memory.
#ifndef KERNELS_TILING_PLAN_H_
#define KERNELS_TILING_PLAN_H_

#include <cstdint>

namespace samebits {

constexpr uint32_t kInputs = 2;
constexpr uint32_t kMaxAxes = 8;
// Buffers for each tensor. With six, tiles can be short and still hide memory's latency.
constexpr uint32_t kSlots = 6;
constexpr uint32_t kRegisterBytes = 256;
constexpr uint32_t kBlockBytes = 32;  // the unit of the unified buffer

// Cores that touch one such line of global memory at once are served in turn.
constexpr uint32_t kLineBytes = 512;

enum class ShapeRule : uint8_t {
  kBroadcast,         // NumPy broadcasting of either or both inputs
  kSameOrOneElement,  // the second input is shaped as the first, or as [1] or []
};

// How the vector loop gets a register of an input.
constexpr uint32_t kStream = 0;  // consecutive elements
constexpr uint32_t kPerRow = 1;  // one element for the whole row
constexpr uint32_t kGather = 2;  // through an index table that every row shares

// Each path is a kernel of its own, with one vector loop. These are the accesses to its inputs.
constexpr uint32_t kPathCount = 9;
constexpr uint32_t kPaths[kPathCount][kInputs] = {
    {kStream, kStream}, {kStream, kPerRow}, {kPerRow, kStream},  // flat
    {kStream, kStream}, {kStream, kPerRow}, {kPerRow, kStream},
    {kStream, kGather}, {kGather, kStream}, {kGather, kGather}};
constexpr uint32_t kFlatPaths = 3;
// How many of the paths an op needs, counted from the first.
template <ShapeRule kRule>
constexpr uint32_t kPathsOf = kRule == ShapeRule::kBroadcast ? kPathCount : 2;

// For equal shapes, and for one element against a tensor. A tile is one row.
struct FlatPlan {
  uint64_t elements;
  uint32_t core_lines;  // Core c starts at line c * core_lines.
  uint16_t tile_lines;
  uint8_t bypass_l2[kInputs];  // nonzero for an input that is read past L2
};

// For all other shapes, the output is cut along one merged axis, the split axis. A slice is one
// step along that axis, with all the axes inside it, and a run is the slices of one whole split
// axis. A tile is some slices of a run, so it is contiguous in the output and in both inputs.
struct TensorPlan {
  uint64_t elements;
  uint32_t buffer_address;   // of slot 0, in bytes; the others follow it
  uint32_t buffer_elements;  // in each slot
  uint16_t slice_elements;   // of this tensor in one slice
  uint16_t row_pitch;        // elements from one row to the next in the unified buffer
  uint8_t padded_rows;       // nonzero if each slice is a transfer block, row_pitch apart
  uint8_t bypass_l2;
  uint8_t axes;  // Bit k is set if it has axis k, and clear if it is broadcast along it.
};

// With kGather, lane j of a row reads element sum_k weight_k * (j / step_k), where step_k is the
// number of output elements in one step along axis k. For every j below 2^15, j / step_k is
// (j * multiplier) >> shift.
struct IndexTerm {
  int16_t weights[kInputs];
  uint16_t multiplier;
  int16_t shift;
};

struct BroadcastPlan {
  TensorPlan inputs[kInputs];
  TensorPlan output;
  uint64_t dims[kMaxAxes];
  IndexTerm terms[kMaxAxes];  // from the split axis on

  uint64_t runs;
  uint64_t tiles_per_run;
  // Core c owns the tiles from number c * tiles_per_core + min(c, cores_with_extra).
  uint64_t tiles_per_core;
  uint32_t cores_with_extra;
  uint32_t tables_address;  // y's table follows x's, if x has one

  uint16_t tile_slices;
  uint16_t row_slices;
  uint8_t axes;
  uint8_t split_axis;
  uint8_t across_runs;  // nonzero if tiles are numbered across the runs, not along each
};

// What the host keeps. A kernel gets only the part for its path.
struct Plan {
  uint32_t path;
  uint32_t cores;     // at least 1, even for an empty output
  uint32_t ub_bytes;  // in use
  FlatPlan flat;
  BroadcastPlan broadcast;
};

}  // namespace samebits

#endif  // KERNELS_TILING_PLAN_H_
