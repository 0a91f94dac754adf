#include "kernels/tiling/tiling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace samebits {
namespace {

constexpr uint64_t kMinUbBytes = 8192;
constexpr uint64_t kMaxUbBytes = 1 << 20;
// Cores that touch one such line of global memory at once are served in turn.
constexpr uint64_t kLineBytes = 512;
// Larger transfers gain nothing, and this keeps gather indices below 2^15.
constexpr uint64_t kMaxTileBytes = 32768;
// Below this a transfer is mostly start-up, so a core's share is not cut finer for overlap.
constexpr uint64_t kMinTileBytes = 8192;
constexpr uint64_t kTilesForOverlap = 4;
// A gathered row is at least this long, so that the inner loop outweighs its set-up.
constexpr uint64_t kMinGatherRegisters = 4;
// A core adds about 15 ns to a launch (published by the vendor), the time it needs for this much.
constexpr double kBytesPerLaunchedCore = 1024;

uint64_t CeilDiv(uint64_t a, uint64_t b) { return (a + b - 1) / b; }
uint64_t RoundUp(uint64_t a, uint64_t b) { return CeilDiv(a, b) * b; }

Divider MakeDivider(uint64_t step) {
  int32_t shift = 15;
  while ((uint64_t{1} << (shift - 15)) < step) {
    ++shift;
  }
  return {static_cast<int32_t>(CeilDiv(uint64_t{1} << shift, step)), shift};
}

enum class Layout : uint8_t {
  kFlat,    // the last axis is split, and a tile is one row
  kRows,    // the axis before it is split, and each slice is padded to a row
  kGather,  // any axis is split, and rows hold several slices with no padding
};

class Tiler {
 public:
  Tiler(std::vector<MergedAxis> axes, uint32_t element_bytes, const Chip& chip)
      : axes_(std::move(axes)),
        element_bytes_(element_bytes),
        lanes_(kRegisterBytes / element_bytes),
        chip_(chip) {}

  Plan Run() {
    const uint32_t last = static_cast<uint32_t>(axes_.size()) - 1;
    // Split as far out as leaves slices small enough to fit, and enough of them for every core.
    const uint64_t slice_limit = std::min(SliceLimit(), CoreShare());
    uint32_t split = last;
    while (split > 0 && OutputStep(split - 1) <= slice_limit) {
      --split;
    }
    // Tiles of a few registers gain nothing from spanning more axes, and plain loads beat gathers.
    const uint64_t worthwhile = std::min(kMinTileBytes / element_bytes_, slice_limit);
    if (split == last || axes_[last].size >= 2 * worthwhile) {
      return Lay(Layout::kFlat, last);
    }
    const uint64_t row = axes_[last].size;
    const bool little_padding = RoundUp(row, lanes_) * 4 <= row * 5;
    if (little_padding && (split == last - 1 || row * axes_[last - 1].size >= worthwhile)) {
      return Lay(Layout::kRows, last - 1);
    }
    return Lay(Layout::kGather, split);
  }

 private:
  // Elements in one step along `axis`, of the output or of an input.
  uint64_t OutputStep(uint32_t axis) const { return Step(axis + 1, kInputs); }
  uint64_t Step(uint32_t first_inner_axis, uint32_t tensor) const {
    uint64_t step = 1;
    for (size_t axis = first_inner_axis; axis < axes_.size(); ++axis) {
      step *= tensor == kInputs || axes_[axis].present[tensor] ? axes_[axis].size : 1;
    }
    return step;
  }
  uint64_t Elements(uint32_t tensor) const { return Step(0, tensor); }
  uint64_t Stride(uint32_t axis, uint32_t input) const {
    return axes_[axis].present[input] ? Step(axis + 1, input) : 0;
  }

  // One slice must fit in six buffers and two index tables, each with room for padding.
  uint64_t SliceLimit() const {
    const uint64_t buffer =
        std::min(chip_.ub_bytes, kMaxUbBytes) / 8 - uint64_t{2} * kRegisterBytes;
    return std::min(buffer, kMaxTileBytes) / element_bytes_;
  }

  // Time is launch * cores + bytes / (rate * cores), which is least at the square root.
  uint64_t UsefulCores() const {
    const double bytes = 3.0 * static_cast<double>(Elements(kInputs)) * element_bytes_;
    const auto cores = static_cast<uint64_t>(std::sqrt(bytes / kBytesPerLaunchedCore));
    return std::clamp<uint64_t>(cores, 1, chip_.vector_cores);
  }
  uint64_t CoreShare() const { return CeilDiv(Elements(kInputs), UsefulCores()); }

  Plan Lay(Layout layout, uint32_t split) {
    layout_ = layout;
    plan_.axes = static_cast<uint32_t>(axes_.size());
    plan_.split_axis = split;
    DescribeTensors();
    SplitOverCores();
    ChooseTile();
    ChooseCacheHints();
    return plan_;
  }

  void DescribeTensors() {
    const uint32_t split = plan_.split_axis;
    plan_.output.elements = Elements(kInputs);
    plan_.output.slice_elements = static_cast<uint32_t>(OutputStep(split));
    plan_.slices = Elements(kInputs) / OutputStep(split);
    for (uint32_t axis = 0; axis < plan_.axes; ++axis) {
      plan_.dims[axis] = axes_[axis].size;
      plan_.dividers[axis] = axis < split ? Divider{} : MakeDivider(OutputStep(axis));
    }
    for (uint32_t i = 0; i < kInputs; ++i) {
      InputPlan& input = plan_.inputs[i];
      input.tensor.elements = Elements(i);
      input.tensor.slice_elements = static_cast<uint32_t>(Step(split + 1, i));
      for (uint32_t axis = 0; axis <= split; ++axis) {
        input.strides[axis] = Stride(axis, i);
      }
      input.access = ChooseAccess(i);
      for (uint32_t axis = split; input.access == kGather && axis < plan_.axes; ++axis) {
        // One more step on this axis also rewinds the axis inside it.
        const uint32_t inner = axis + 1;
        const uint64_t rewind = inner < plan_.axes ? axes_[inner].size * Stride(inner, i) : 0;
        input.index_weights[axis] = static_cast<int32_t>(Stride(axis, i) - rewind);
      }
    }
  }

  uint32_t ChooseAccess(uint32_t input) const {
    if (layout_ != Layout::kGather) {
      return axes_.back().present[input] ? kStream : kPerRow;
    }
    return Step(plan_.split_axis, input) == Step(plan_.split_axis, kInputs) ? kStream : kGather;
  }

  void SplitOverCores() {
    const uint64_t slice_bytes = uint64_t{plan_.output.slice_elements} * element_bytes_;
    const uint64_t whole_lines = kLineBytes / std::gcd(kLineBytes, slice_bytes);
    // Shares start on a line, unless that would leave some core an eighth more than its share.
    const bool coarse = whole_lines * 8 > CeilDiv(plan_.slices, UsefulCores());
    const uint64_t grain = coarse ? CeilDiv(kLineBytes, slice_bytes) : whole_lines;
    const uint64_t grains = CeilDiv(plan_.slices, grain);
    // Drop the cores that would not shorten the longest share.
    const uint64_t cores = CeilDiv(grains, CeilDiv(grains, UsefulCores()));
    plan_.cores = static_cast<uint32_t>(cores);
    plan_.grain_slices = static_cast<uint32_t>(grain);
    plan_.grains_per_core = grains / cores;
    plan_.cores_with_extra = static_cast<uint32_t>(grains % cores);
  }

  void ChooseTile() {
    const uint64_t slice = plan_.output.slice_elements;
    const uint64_t slice_bytes =
        (layout_ == Layout::kRows ? RoundUp(slice, lanes_) : slice) * element_bytes_;
    const uint64_t share =
        CeilDiv(CeilDiv(plan_.slices, plan_.grain_slices), plan_.cores) * plan_.grain_slices;
    const uint64_t run = std::min(share, axes_[plan_.split_axis].size);
    const uint64_t for_overlap = std::max(share / kTilesForOverlap, kMinTileBytes / slice_bytes);
    uint64_t slices =
        std::max<uint64_t>(1, std::min({run, for_overlap, kMaxTileBytes / slice_bytes}));
    // Equal tiles, so that no run ends in a sliver.
    slices = CeilDiv(run, CeilDiv(run, slices));
    if (slices < run && slices > plan_.grain_slices) {
      slices = RoundUp(slices, plan_.grain_slices);
    }
    while (!Place(slices) && slices > 1) {
      const uint64_t smaller = slices - CeilDiv(slices, 8);
      slices = smaller > plan_.grain_slices ? smaller - smaller % plan_.grain_slices : smaller;
    }
  }

  // The fewest slices that fill whole registers and keep every input's rows on a block.
  uint64_t GatherPeriod() const {
    uint64_t period = lanes_ / std::gcd<uint64_t>(lanes_, plan_.output.slice_elements);
    for (const InputPlan& input : plan_.inputs) {
      const uint64_t step_bytes = input.strides[plan_.split_axis] * element_bytes_;
      period = std::lcm(period, kBlockBytes / std::gcd<uint64_t>(kBlockBytes, step_bytes));
    }
    return period * CeilDiv(kMinGatherRegisters * lanes_, period * plan_.output.slice_elements);
  }

  // Lays out the unified buffer for tiles of `slices`, and says whether that fits.
  bool Place(uint64_t slices) {
    const uint64_t row_slices = layout_ == Layout::kFlat   ? slices
                                : layout_ == Layout::kRows ? 1
                                                           : std::min(slices, GatherPeriod());
    const uint64_t rows = CeilDiv(slices, row_slices);
    const uint64_t slice = plan_.output.slice_elements;
    const uint64_t pitch = RoundUp(row_slices * slice, lanes_);
    plan_.tile_slices = static_cast<uint32_t>(slices);
    plan_.row_slices = static_cast<uint32_t>(row_slices);

    uint64_t next_address = 0;
    const auto allocate = [&](uint64_t elements) {
      const uint64_t address = next_address;
      next_address += elements * element_bytes_;
      return static_cast<uint32_t>(address);
    };
    const auto place = [&](TensorPlan& tensor, uint64_t row_pitch, uint64_t row_reach) {
      const uint64_t elements = RoundUp((rows - 1) * row_pitch + row_reach, lanes_);
      tensor.row_pitch = static_cast<uint32_t>(row_pitch);
      tensor.padded_rows = layout_ == Layout::kRows && row_pitch > tensor.slice_elements ? 1 : 0;
      tensor.buffer_elements = static_cast<uint32_t>(elements);
      tensor.buffer_address = allocate(kSlots * elements);
    };
    place(plan_.output, pitch, pitch);
    for (InputPlan& input : plan_.inputs) {
      const uint64_t stride = input.strides[plan_.split_axis];
      if (input.access == kStream) {
        place(input.tensor, stride == 0 ? 0 : pitch, pitch);
      } else if (input.access == kPerRow) {
        place(input.tensor, stride, 1);
      } else {
        // The lanes past a row's data index on into the following slices.
        const uint64_t reach = (CeilDiv(pitch, slice) - 1) * stride + input.tensor.slice_elements;
        place(input.tensor, row_slices * stride, reach);
        input.index_address = allocate(pitch);
      }
    }
    plan_.ub_bytes = static_cast<uint32_t>(next_address);
    const bool indices_fit = layout_ != Layout::kGather || pitch <= (1U << 15);
    return indices_fit && next_address <= chip_.ub_bytes;
  }

  // Bypassing hurts data that is in L2 already, so only inputs too large to be there get it.
  void ChooseCacheHints() {
    const uint64_t input_bytes = (Elements(0) + Elements(1)) * element_bytes_;
    for (InputPlan& input : plan_.inputs) {
      const bool read_once = input.tensor.elements == plan_.output.elements;
      input.tensor.bypass_l2 =
          read_once && chip_.l2_bytes != 0 && input_bytes > chip_.l2_bytes ? 1 : 0;
    }
  }

  std::vector<MergedAxis> axes_;
  uint64_t element_bytes_;
  uint64_t lanes_;
  Chip chip_;
  Layout layout_ = Layout::kFlat;
  Plan plan_{};
};

}  // namespace

Plan MakePlan(const Shape& x, const Shape& y, uint32_t element_bytes, const Chip& chip) {
  if (element_bytes != 2 && element_bytes != 4) {
    throw std::invalid_argument("Elements must have 2 or 4 bytes, not " +
                                std::to_string(element_bytes) + ".");
  }
  if (chip.vector_cores == 0 || chip.ub_bytes < kMinUbBytes) {
    throw std::invalid_argument("The chip reports " + std::to_string(chip.vector_cores) +
                                " vector cores and " + std::to_string(chip.ub_bytes) +
                                " bytes of unified buffer; the kernels need 1 and " +
                                std::to_string(kMinUbBytes) + ".");
  }
  ElementCount(x);
  ElementCount(y);
  if (ElementCount(OutputShape(ShapeRule::kBroadcast, x, y)) == 0) {
    Plan empty{};
    empty.cores = 1;
    return empty;
  }
  return Tiler(MergeAxes(x, y), element_bytes, chip).Run();
}

}  // namespace samebits
