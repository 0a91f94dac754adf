// What a tile looks like: where the output is split, how each input is read, and what goes where
// in the unified buffer. tiling.cc decides how long tiles are and who gets them.
#ifndef KERNELS_TILING_LAYOUT_H_
#define KERNELS_TILING_LAYOUT_H_

#include <cstdint>
#include <vector>

#include "kernels/tiling/plan.h"
#include "kernels/tiling/shapes.h"

namespace samebits {

// Longer transfers gain nothing, and the last tile's store is time in which nothing overlaps.
// It also keeps gather indices below 2^15, and the sizes of a tile within 16 bits.
constexpr uint64_t kMaxTileBytes = 32768;

inline uint64_t CeilDiv(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
inline uint64_t RoundUp(uint64_t a, uint64_t b) { return CeilDiv(a, b) * b; }

// The first path from `first` on that has these accesses. Throws std::logic_error if none has.
uint32_t FindPath(uint32_t first, uint32_t x_access, uint32_t y_access);

// For two or more merged axes.
class Layout {
 public:
  // No slice has more than `slice_limit` elements.
  Layout(std::vector<MergedAxis> axes, uint32_t element_bytes, uint64_t slice_limit);

  uint64_t run_slices() const { return axes_[split_].size; }
  uint64_t runs() const { return Step(0, kOutput) / Step(split_, kOutput); }
  // In the unified buffer, with its padding.
  uint64_t slice_bytes() const;
  // A tile of a multiple of this many slices starts on a line and wastes no lanes.
  uint64_t granule() const;

  // Everything but the split over cores and the cache hints.
  Plan Place(uint64_t tile_slices) const;

 private:
  enum class Kind : uint8_t {
    kOneRow,  // the last axis is split, and a tile is one row
    kRows,    // the axis before it is split, and each slice is padded to a row
    kGather,  // any axis is split, and rows hold several slices with no padding
  };
  static constexpr uint32_t kOutput = kInputs;

  // The elements that a tensor has on this axis and those inside it.
  uint64_t Step(uint32_t axis, uint32_t tensor) const;
  uint64_t Stride(uint32_t axis, uint32_t input) const;
  uint64_t GatherPeriod() const;
  uint64_t RowSlices(uint64_t tile_slices) const;
  uint32_t Access(uint32_t input) const;
  IndexTerm TermOf(uint32_t axis) const;

  std::vector<MergedAxis> axes_;
  uint64_t element_bytes_;
  uint64_t lanes_;
  Kind kind_ = Kind::kOneRow;
  uint32_t split_;
};

}  // namespace samebits

#endif  // KERNELS_TILING_LAYOUT_H_
