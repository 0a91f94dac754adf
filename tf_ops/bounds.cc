#include "tf_ops/bounds.h"

#include <algorithm>
#include <array>

#include "tensorflow/core/common_runtime/dma_helper.h"
#include "tf_ops/op_kinds.h"
#include "tf_ops/virtual_slots.h"

namespace samebits_tf {
namespace {

// A bound is an exponent as float32 stores it. No element has a larger one.
constexpr int kExponentOfOne = 127;
constexpr int kNotFinite = 255;

// A buffer's bound is which of these equal tables it points to. That needs no lock, and goes with
// the buffer. The last is TensorFlow's own table, for an unknown bound.
class BoundTables {
 public:
  BoundTables() {
    const tf::Tensor example(tf::DT_FLOAT, {kLeastBounded});
    copies_.fill(TableCopy(FunctionsOf(tf::DMAHelper::buffer(&example))));
  }

  int Of(const tf::Tensor& tensor) const {
    const TableCopy* const copy = TableCopy::Of(tf::DMAHelper::buffer(&tensor));
    const auto place =
        (reinterpret_cast<uintptr_t>(copy) - reinterpret_cast<uintptr_t>(copies_.data())) /
        sizeof(TableCopy);
    return static_cast<int>(std::min<uintptr_t>(place, kNotFinite));
  }

  void Set(const tf::Tensor& tensor, int bound) const {
    const tf::TensorBuffer* const buffer = tf::DMAHelper::buffer(&tensor);
    void* const* const original = copies_[0].original;
    if (FunctionsOf(buffer) == original || Of(tensor) != kNotFinite) {
      PointTo(buffer, bound < kNotFinite ? copies_[bound].functions.data() : original);
    }
  }

 private:
  std::array<TableCopy, kNotFinite> copies_;
};

const BoundTables& Bounds() {
  static const auto& tables = *new BoundTables;
  return tables;
}

int Read(const tf::Tensor& tensor, SamebitsThreads threads) {
  const SamebitsFloats floats = FloatsOf(tensor);
  return samebits_largest_exponent(&floats, threads);
}

// Each step adds a little for rounding, and a sum as many bits as it may have terms.
int FromInputs(Growth growth, tf::OpKernelContext* context) {
  int largest = 0;
  int product = kExponentOfOne;
  for (int index = 0; index < context->num_inputs(); ++index) {
    const tf::Tensor& input = context->input(index);
    if (input.dtype() == tf::DT_FLOAT) {
      const int bound = input.NumElements() < kLeastBounded ? Read(input, {}) : Bounds().Of(input);
      largest = std::max(largest, bound);
      product += std::max(bound - kExponentOfOne, 0) + 2;
    } else if (!tf::DataTypeIsInteger(input.dtype())) {
      return kNotFinite;
    }
  }
  switch (growth) {
    case Growth::kNone:
      return largest;
    case Growth::kSum:
      return largest + context->num_inputs();
    case Growth::kProduct:
      return std::max(product, largest);
    case Growth::kSquaredSum:
      return std::max(2 * (largest + 3) - kExponentOfOne, largest);
    default:
      return std::max(product, largest) + 40;
  }
}

}  // namespace

bool IsFiniteResult(const tf::OpKernel& kernel, tf::OpKernelContext* context,
                    const tf::Tensor& result, SamebitsThreads threads) {
  const Growth growth = GrowthOf(kernel.type_string());
  int bound = growth == Growth::kUnknown ? kNotFinite : FromInputs(growth, context);
  bound = bound < kNotFinite ? bound : Read(result, threads);
  Bounds().Set(result, bound);
  return bound < kNotFinite;
}

void ForgetBound(const tf::Tensor& tensor) { Bounds().Set(tensor, kNotFinite); }

}  // namespace samebits_tf
