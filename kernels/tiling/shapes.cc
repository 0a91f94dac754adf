#include "kernels/tiling/shapes.h"

#include <algorithm>
#include <stdexcept>

namespace samebits {
namespace {

constexpr uint64_t kMaxElements = uint64_t{1} << 60;

[[noreturn]] void Refuse(const Shape& x, const Shape& y, const std::string& problem) {
  throw std::invalid_argument("Incompatible shapes: " + ToString(x) + " vs. " + ToString(y) + ". " +
                              problem);
}

// Shapes line up at their last axis; missing leading axes have size 1.
int64_t AlignedDim(const Shape& shape, size_t rank, size_t axis) {
  const size_t missing = rank - shape.size();
  return axis < missing ? 1 : shape[axis - missing];
}

bool MayBeEqual(int64_t a, int64_t b) { return a == b || a == kUnknownDim || b == kUnknownDim; }

Shape Broadcast(const Shape& x, const Shape& y) {
  Shape output(std::max(x.size(), y.size()));
  for (size_t axis = 0; axis < output.size(); ++axis) {
    const int64_t a = AlignedDim(x, output.size(), axis);
    const int64_t b = AlignedDim(y, output.size(), axis);
    if (a == 1 || b == 1) {
      output[axis] = a == 1 ? b : a;
    } else if (MayBeEqual(a, b)) {
      output[axis] = std::max(a, b);
    } else {
      Refuse(x, y, "Counted from the last axis, dimensions must be equal or 1.");
    }
  }
  return output;
}

Shape SameOrOneElement(const Shape& x, const Shape& y) {
  if (y.empty() || (y.size() == 1 && MayBeEqual(y[0], 1))) {
    return x;
  }
  if (!std::equal(x.begin(), x.end(), y.begin(), y.end(), MayBeEqual)) {
    Refuse(x, y, "The second input must have the shape of the first, or shape [1] or [].");
  }
  Shape output(x.size());
  std::transform(x.begin(), x.end(), y.begin(), output.begin(),
                 [](int64_t a, int64_t b) { return std::max(a, b); });
  return output;
}

}  // namespace

std::string ToString(const Shape& shape, const char* separator) {
  std::string text;
  for (const int64_t dim : shape) {
    text += text.empty() ? "" : separator;
    text += dim == kUnknownDim ? "?" : std::to_string(dim);
  }
  return "[" + text + "]";
}

Shape OutputShape(ShapeRule rule, const Shape& x, const Shape& y) {
  for (const Shape* shape : {&x, &y}) {
    if (std::any_of(shape->begin(), shape->end(), [](int64_t dim) { return dim < kUnknownDim; })) {
      Refuse(x, y, "Dimensions cannot be negative.");
    }
  }
  return rule == ShapeRule::kBroadcast ? Broadcast(x, y) : SameOrOneElement(x, y);
}

uint64_t ElementCount(const Shape& shape) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t dim) { return dim < 0; })) {
    throw std::invalid_argument("Shape " + ToString(shape) + " must be fully known to run.");
  }
  // An overflow is refused even if a later dimension is zero, because TensorFlow aborts on such a
  // shape.
  uint64_t count = 1;
  for (const int64_t dim : shape) {
    if (count != 0 && static_cast<uint64_t>(dim) > kMaxElements / count) {
      throw std::invalid_argument("Shape " + ToString(shape) + " has too many elements.");
    }
    count *= static_cast<uint64_t>(dim);
  }
  return count;
}

std::vector<MergedAxis> MergeAxes(const Shape& x, const Shape& y) {
  const Shape output = Broadcast(x, y);
  std::vector<MergedAxis> axes;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (output[axis] == 1) {
      continue;
    }
    const MergedAxis next{
        static_cast<uint64_t>(output[axis]),
        {AlignedDim(x, output.size(), axis) != 1, AlignedDim(y, output.size(), axis) != 1}};
    if (!axes.empty() && std::equal(next.present, next.present + kInputs, axes.back().present)) {
      axes.back().size *= next.size;
    } else {
      axes.push_back(next);
    }
  }
  if (axes.size() > kMaxAxes) {
    throw std::invalid_argument("Broadcasting " + ToString(x) + " with " + ToString(y) + " needs " +
                                std::to_string(axes.size()) + " merged axes, and at most " +
                                std::to_string(kMaxAxes) +
                                " are supported. Expand one input with tf.broadcast_to first.");
  }
  if (axes.empty()) {
    axes.push_back({1, {true, true}});
  }
  return axes;
}

}  // namespace samebits
