// Cuts a call into smaller calls, each on contiguous parts of its tensors. Knows no TensorFlow.
#ifndef TF_OPS_WINDOWS_H_
#define TF_OPS_WINDOWS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/runtime/samebits.h"

namespace samebits_tf {

using Dims = std::vector<int64_t>;

Dims DimsOf(const SamebitsInput& input);
int64_t Product(const Dims& dims);
// The coordinates of an element, from its position in row-major order.
Dims Unravel(int64_t element, const Dims& shape);
// Such as "[8, 3]".
std::string ToText(const Dims& dims);

// The inputs keep their ranks, and broadcast as they do in the whole call.
struct Window {
  int64_t first;  // of the whole output's elements
  int64_t size;
  const char* data[2];
  Dims dims[2];
};

class Windows {
 public:
  // The call and its output's shape must outlive this.
  Windows(const SamebitsCall& call, const Dims& shape, int64_t max_size);

  int64_t count() const { return count_; }
  Window At(int64_t index) const;
  Window Containing(int64_t element) const;

 private:
  const SamebitsCall& call_;
  const Dims& shape_;
  // A window has one index on each axis before this one, a range on it, and all of those after it.
  int axis_;  // -1 if one window holds everything
  int64_t inner_size_ = 1;
  int64_t step_ = 1;
  int64_t steps_per_axis_ = 1;
  int64_t count_;
};

}  // namespace samebits_tf

#endif  // TF_OPS_WINDOWS_H_
