#include "kernels/tiling/layout.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace samebits {
namespace {

// A tile of this size is efficient, and gains too little from spanning more axes to gather for it.
constexpr uint64_t kEfficientTileBytes = 8192;
// A gathered row is at least this long, so that the inner loop outweighs its set-up.
constexpr uint64_t kMinGatherRegisters = 4;

IndexTerm Dividing(uint64_t step) {
  int16_t shift = 15;
  while ((uint64_t{1} << (shift - 15)) < step) {
    ++shift;
  }
  return {{}, static_cast<uint16_t>(CeilDiv(uint64_t{1} << shift, step)), shift};
}

}  // namespace

uint32_t FindPath(uint32_t first, uint32_t x_access, uint32_t y_access) {
  for (uint32_t path = first; path < kPathCount; ++path) {
    if (kPaths[path][0] == x_access && kPaths[path][1] == y_access) {
      return path;
    }
  }
  throw std::logic_error("No kernel reads its inputs as this plan needs. Please report this.");
}

Layout::Layout(std::vector<MergedAxis> axes, uint32_t element_bytes, uint64_t slice_limit)
    : axes_(std::move(axes)),
      element_bytes_(element_bytes),
      lanes_(kRegisterBytes / element_bytes),
      split_(static_cast<uint32_t>(axes_.size()) - 1) {
  const uint32_t last = split_;
  const uint64_t row = axes_[last].size;
  if (row > slice_limit) {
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
      kLineBytes / std::gcd<uint64_t>(kLineBytes, Step(split_ + 1, kOutput) * element_bytes_);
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

uint32_t Layout::Access(uint32_t input) const {
  if (kind_ != Kind::kGather) {
    return axes_.back().present[input] ? kStream : kPerRow;
  }
  return Step(split_, input) == Step(split_, kOutput) ? kStream : kGather;
}

IndexTerm Layout::TermOf(uint32_t axis) const {
  IndexTerm term = Dividing(Step(axis + 1, kOutput));
  for (uint32_t input = 0; input < kInputs; ++input) {
    // One more step on this axis also rewinds the axis inside it.
    const uint32_t inner = axis + 1;
    const uint64_t rewind = inner < axes_.size() ? axes_[inner].size * Stride(inner, input) : 0;
    term.weights[input] = static_cast<int16_t>(Stride(axis, input) - rewind);
  }
  return term;
}

Plan Layout::Place(uint64_t tile_slices) const {
  const uint64_t slice = Step(split_ + 1, kOutput);
  const uint64_t row_slices = RowSlices(tile_slices);
  const uint64_t rows = CeilDiv(tile_slices, row_slices);
  const uint64_t pitch = RoundUp(row_slices * slice, lanes_);

  Plan whole{};
  whole.path = FindPath(kFlatPaths, Access(0), Access(1));
  BroadcastPlan& plan = whole.broadcast;
  plan.axes = static_cast<uint8_t>(axes_.size());
  plan.split_axis = static_cast<uint8_t>(split_);
  plan.tile_slices = static_cast<uint16_t>(tile_slices);
  plan.row_slices = static_cast<uint16_t>(row_slices);
  for (uint32_t axis = 0; axis < plan.axes; ++axis) {
    plan.dims[axis] = axes_[axis].size;
    plan.terms[axis] = axis < split_ ? IndexTerm{} : TermOf(axis);
  }

  const auto allocate = [&](uint64_t elements) {
    return std::exchange(whole.ub_bytes,
                         static_cast<uint32_t>(whole.ub_bytes + elements * element_bytes_));
  };
  const auto place = [&](uint32_t number, uint64_t row_pitch, uint64_t row_reach) {
    TensorPlan& tensor = number == kOutput ? plan.output : plan.inputs[number];
    tensor.elements = Step(0, number);
    tensor.slice_elements = static_cast<uint16_t>(Step(split_ + 1, number));
    tensor.row_pitch = static_cast<uint16_t>(row_pitch);
    tensor.padded_rows = kind_ == Kind::kRows && row_pitch > tensor.slice_elements ? 1 : 0;
    tensor.buffer_elements =
        static_cast<uint32_t>(RoundUp((rows - 1) * row_pitch + row_reach, lanes_));
    tensor.buffer_address = allocate(uint64_t{kSlots} * tensor.buffer_elements);
  };
  place(kOutput, pitch, pitch);
  uint64_t tables = 0;
  for (uint32_t i = 0; i < kInputs; ++i) {
    const uint64_t stride = Stride(split_, i);
    if (Access(i) == kStream) {
      place(i, stride == 0 ? 0 : pitch, pitch);
    } else if (Access(i) == kPerRow) {
      place(i, stride, 1);
    } else {
      // The lanes past a row's data index on into the following slices.
      place(i, row_slices * stride, (CeilDiv(pitch, slice) - 1) * stride + Step(split_ + 1, i));
      ++tables;
    }
    for (uint32_t axis = 0; axis < plan.axes; ++axis) {
      plan.inputs[i].axes |= (axes_[axis].present[i] ? 1U : 0U) << axis;
    }
  }
  plan.tables_address = allocate(tables * pitch);
  return whole;
}

}  // namespace samebits
