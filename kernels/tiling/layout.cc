#include "kernels/tiling/layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace samebits {
namespace {

// Cores that touch one such line of global memory at once are served in turn.
constexpr uint64_t kLineBytes = 512;
// A tile of this size is efficient, and gains too little from spanning more axes to gather for it.
constexpr uint64_t kEfficientTileBytes = 8192;
// A gathered row is at least this long, so that the inner loop outweighs its set-up.
constexpr uint64_t kMinGatherRegisters = 4;

Divider MakeDivider(uint64_t step) {
  int32_t shift = 15;
  while ((uint64_t{1} << (shift - 15)) < step) {
    ++shift;
  }
  return {static_cast<int32_t>(CeilDiv(uint64_t{1} << shift, step)), shift};
}

}  // namespace

Layout::Layout(std::vector<MergedAxis> axes, uint32_t element_bytes, uint64_t slice_limit)
    : axes_(std::move(axes)),
      element_bytes_(element_bytes),
      lanes_(kRegisterBytes / element_bytes),
      split_(static_cast<uint32_t>(axes_.size()) - 1) {
  const uint32_t last = split_;
  const uint64_t row = axes_[last].size;
  if (last == 0 || row > slice_limit) {
    return;
  }
  uint32_t outermost = last - 1;
  while (outermost > 0 && Step(outermost, kOutput) <= slice_limit) {
    --outermost;
  }
  const bool little_padding = RoundUp(row, lanes_) * 4 <= row * 5;
  const bool efficient = Step(last - 1, kOutput) * element_bytes_ >= kEfficientTileBytes;
  const bool by_rows = little_padding && (outermost == last - 1 || efficient);
  kind_ = by_rows ? Kind::kRows : Kind::kGather;
  split_ = by_rows ? last - 1 : outermost;
}

uint64_t Layout::Step(uint32_t axis, uint32_t tensor) const {
  uint64_t step = 1;
  for (; axis < axes_.size(); ++axis) {
    step *= tensor == kOutput || axes_[axis].present[tensor] ? axes_[axis].size : 1;
  }
  return step;
}

uint64_t Layout::Stride(uint32_t axis, uint32_t input) const {
  return axes_[axis].present[input] ? Step(axis + 1, input) : 0;
}

uint64_t Layout::slice_bytes() const {
  const uint64_t slice = Step(split_ + 1, kOutput);
  return (kind_ == Kind::kRows ? RoundUp(slice, lanes_) : slice) * element_bytes_;
}

uint64_t Layout::granule() const {
  const uint64_t whole_lines =
      kLineBytes / std::gcd(kLineBytes, Step(split_ + 1, kOutput) * element_bytes_);
  return kind_ == Kind::kGather ? std::lcm(whole_lines, GatherPeriod()) : whole_lines;
}

// Slices that fill whole registers, and after which each input's next row starts on a block.
uint64_t Layout::GatherPeriod() const {
  const uint64_t slice = Step(split_ + 1, kOutput);
  uint64_t period = lanes_ / std::gcd(lanes_, slice);
  for (uint32_t input = 0; input < kInputs; ++input) {
    const uint64_t step_bytes = Stride(split_, input) * element_bytes_;
    period = std::lcm(period, kBlockBytes / std::gcd<uint64_t>(kBlockBytes, step_bytes));
  }
  return period * CeilDiv(kMinGatherRegisters * lanes_, period * slice);
}

uint64_t Layout::RowSlices(uint64_t tile_slices) const {
  if (kind_ != Kind::kGather) {
    return kind_ == Kind::kRows ? 1 : tile_slices;
  }
  // Short rows share a short index table, but a last row that is mostly empty costs more.
  const uint64_t period = GatherPeriod();
  return RoundUp(tile_slices, period) * 4 <= tile_slices * 5 ? period : tile_slices;
}

InputPlan Layout::DescribeInput(uint32_t input) const {
  InputPlan plan{};
  plan.tensor.elements = Step(0, input);
  plan.tensor.slice_elements = static_cast<uint32_t>(Step(split_ + 1, input));
  for (uint32_t axis = 0; axis <= split_; ++axis) {
    plan.strides[axis] = Stride(axis, input);
  }
  if (kind_ != Kind::kGather) {
    plan.access = axes_.back().present[input] ? kStream : kPerRow;
    return plan;
  }
  plan.access = Step(split_, input) == Step(split_, kOutput) ? kStream : kGather;
  for (uint32_t axis = split_; axis < axes_.size(); ++axis) {
    // One more step on this axis also rewinds the axis inside it.
    const uint32_t inner = axis + 1;
    const uint64_t rewind = inner < axes_.size() ? axes_[inner].size * Stride(inner, input) : 0;
    plan.index_weights[axis] = static_cast<int32_t>(Stride(axis, input) - rewind);
  }
  return plan;
}

Plan Layout::Place(uint64_t tile_slices) const {
  const uint64_t slice = Step(split_ + 1, kOutput);
  const uint64_t row_slices = RowSlices(tile_slices);
  const uint64_t rows = CeilDiv(tile_slices, row_slices);
  const uint64_t pitch = RoundUp(row_slices * slice, lanes_);

  Plan plan{};
  plan.axes = static_cast<uint32_t>(axes_.size());
  plan.split_axis = split_;
  plan.tile_slices = static_cast<uint32_t>(tile_slices);
  plan.row_slices = static_cast<uint32_t>(row_slices);
  plan.output.elements = Step(0, kOutput);
  plan.output.slice_elements = static_cast<uint32_t>(slice);
  for (uint32_t axis = 0; axis < plan.axes; ++axis) {
    plan.dims[axis] = axes_[axis].size;
    plan.dividers[axis] = axis < split_ ? Divider{} : MakeDivider(Step(axis + 1, kOutput));
  }

  const auto allocate = [&](uint64_t elements) {
    return std::exchange(plan.ub_bytes,
                         static_cast<uint32_t>(plan.ub_bytes + elements * element_bytes_));
  };
  const auto place = [&](TensorPlan& tensor, uint64_t row_pitch, uint64_t row_reach) {
    const uint64_t elements = RoundUp((rows - 1) * row_pitch + row_reach, lanes_);
    tensor.row_pitch = static_cast<uint32_t>(row_pitch);
    tensor.padded_rows = kind_ == Kind::kRows && row_pitch > tensor.slice_elements ? 1 : 0;
    tensor.buffer_elements = static_cast<uint32_t>(elements);
    tensor.buffer_address = allocate(kSlots * elements);
  };
  place(plan.output, pitch, pitch);
  for (uint32_t i = 0; i < kInputs; ++i) {
    InputPlan& input = plan.inputs[i];
    input = DescribeInput(i);
    const uint64_t stride = input.strides[split_];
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
  return plan;
}

}  // namespace samebits
