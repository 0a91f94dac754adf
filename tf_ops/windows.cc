#include "tf_ops/windows.h"

#include <algorithm>

#include "tf_ops/causes.h"

namespace samebits_tf {

Dims DimsOf(const SamebitsInput& input) { return Dims(input.dims, input.dims + input.rank); }

int64_t Product(const Dims& dims) {
  int64_t product = 1;
  for (const int64_t dim : dims) {
    product *= dim;
  }
  return product;
}

Dims Unravel(int64_t element, const Dims& shape) {
  Dims coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    coordinates[axis] = element % shape[axis];
    element /= shape[axis];
  }
  return coordinates;
}

std::string ToText(const Dims& dims) {
  std::string text;
  for (const int64_t dim : dims) {
    text += (text.empty() ? "" : ", ") + std::to_string(dim);
  }
  return "[" + text + "]";
}

Windows::Windows(const SamebitsCall& call, const Dims& shape, int64_t max_size)
    : call_(call),
      shape_(shape),
      axis_(static_cast<int>(shape.size()) - 1),
      count_(std::min<int64_t>(Product(shape), 1)) {
  if (count_ == 0) {
    return;
  }
  while (axis_ >= 0 && inner_size_ * shape[axis_] <= max_size) {
    inner_size_ *= shape[axis_--];
  }
  if (axis_ >= 0) {
    step_ = max_size / inner_size_;
    steps_per_axis_ = (shape[axis_] + step_ - 1) / step_;
    count_ = Product(shape) / (shape[axis_] * inner_size_) * steps_per_axis_;
  }
}

Window Windows::At(int64_t index) const {
  Window window{0, inner_size_, {}, {}};
  for (int i = 0; i < 2; ++i) {
    window.data[i] = static_cast<const char*>(call_.inputs[i].data);
    window.dims[i] = DimsOf(call_.inputs[i]);
  }
  if (axis_ < 0) {
    return window;
  }
  const int64_t start = index % steps_per_axis_ * step_;
  const int64_t length = std::min(step_, shape_[axis_] - start);
  window.first = (index / steps_per_axis_ * shape_[axis_] + start) * inner_size_;
  window.size = length * inner_size_;
  const Dims corner = Unravel(window.first, shape_);
  for (int i = 0; i < 2; ++i) {
    int64_t offset = 0;
    int axis = static_cast<int>(shape_.size() - window.dims[i].size());
    for (int64_t& dim : window.dims[i]) {
      if (dim != 1) {
        offset = offset * dim + corner[axis];
        dim = axis < axis_ ? 1 : axis == axis_ ? length : dim;
      }
      ++axis;
    }
    window.data[i] += offset * ElementBytes(call_.dtype);
  }
  return window;
}

Window Windows::Containing(int64_t element) const {
  if (axis_ < 0) {
    return At(0);
  }
  const int64_t row = element / inner_size_;
  return At(row / shape_[axis_] * steps_per_axis_ + row % shape_[axis_] / step_);
}

}  // namespace samebits_tf
