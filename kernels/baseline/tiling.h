// The tiling of the vendor's own MulNoNan and Relu6Grad, from the facts in opbase's
// atvoss/broadcast.
#ifndef KERNELS_BASELINE_TILING_H_
#define KERNELS_BASELINE_TILING_H_

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "kernels/runtime/job.h"
#include "kernels/tiling/layout.h"

namespace samebits::baseline {

enum class Path : uint8_t { kOneAxis, kNdDma, kExpandInBuffer };

// A tile spans at most this many axes here, which is enough for the suite.
constexpr uint32_t kTileAxes = 3;

struct Tiling {
  Path path;
  std::vector<MergedAxis> axes;
  uint32_t split;          // the outermost axis of a tile
  uint64_t steps;          // along it, in a full tile
  uint64_t tiles_per_run;  // along it
  uint64_t tiles;
  uint64_t tiles_per_core;
  uint32_t cores;
  uint32_t buffer_bytes;
  uint32_t data_bytes;  // of the vendor's own struct for this path
};

inline Path ChoosePath(const std::vector<MergedAxis>& axes, uint32_t element_bytes) {
  if (axes.size() == 1) {
    return Path::kOneAxis;
  }
  const MergedAxis& last = axes.back();
  const bool long_shared_rows =
      last.present[0] && last.present[1] && last.size * element_bytes >= 4096;
  return long_shared_rows || (element_bytes == 2 && last.size % 16 == 0) ? Path::kExpandInBuffer
                                                                         : Path::kNdDma;
}

template <typename Op>
Tiling MakeTiling(const Job& job, const Chip& chip) {
  // By path. Every buffer of theirs takes 4 bytes an element.
  constexpr uint32_t kMulNoNan32[] = {7040, 6912, 5632};
  constexpr uint32_t kRelu6Grad32[] = {6272, 6144, 5120};
  constexpr uint32_t kEither16[] = {5760, 5632, 4864};

  Tiling tiling{};
  tiling.axes = MergeAxes(job.shapes[0], job.shapes[1]);
  tiling.path = ChoosePath(tiling.axes, job.element_bytes);
  const uint32_t* tiles = job.element_bytes == 2         ? kEither16
                          : std::is_same_v<Op, MulNoNan> ? kMulNoNan32
                                                         : kRelu6Grad32;
  uint64_t tile = tiles[static_cast<size_t>(tiling.path)];
  tiling.buffer_bytes = static_cast<uint32_t>(4 * tile + 2 * kRegisterBytes);
  const bool is_flat = tiling.path == Path::kOneAxis;
  // BroadcastOneDimTilingDataAdvance, or BroadcastBaseTilingData with two broadcasting loads.
  tiling.data_bytes = is_flat ? 16 : 632;
  if (is_flat) {  // Only this path shrinks its tile to fill the cores, and it rounds down.
    tile = std::clamp<uint64_t>(tiling.axes[0].size / chip.vector_cores / 128 * 128, 512, tile);
  }

  uint64_t inner = 1;
  tiling.split = static_cast<uint32_t>(tiling.axes.size()) - 1;
  for (; tiling.split > 0 && inner * tiling.axes[tiling.split].size <= tile; --tiling.split) {
    inner *= tiling.axes[tiling.split].size;
  }
  if (tiling.axes.size() - tiling.split > kTileAxes) {
    throw std::invalid_argument("The baseline's tiles span at most 3 axes.");
  }
  tiling.steps = std::min(tile / inner, tiling.axes[tiling.split].size);
  tiling.tiles_per_run = CeilDiv(tiling.axes[tiling.split].size, tiling.steps);
  tiling.tiles = tiling.tiles_per_run;
  for (uint32_t axis = 0; axis < tiling.split; ++axis) {
    tiling.tiles *= tiling.axes[axis].size;
  }
  // It would rather halve the cores than leave their second buffers idle.
  tiling.tiles_per_core =
      std::max<uint64_t>(CeilDiv(tiling.tiles, chip.vector_cores), is_flat ? 2 : 1);
  tiling.cores = static_cast<uint32_t>(CeilDiv(tiling.tiles, tiling.tiles_per_core));
  return tiling;
}

}  // namespace samebits::baseline

#endif  // KERNELS_BASELINE_TILING_H_
