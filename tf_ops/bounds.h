// Spares the audit from reading most large results. The sum or the product of tensors whose largest
// exponents are known cannot overflow, and has a bound of its own.
#ifndef TF_OPS_BOUNDS_H_
#define TF_OPS_BOUNDS_H_

#include <cstdint>

#include "tf_ops/kernel.h"

namespace samebits_tf {

// It is faster to read fewer elements than to ask for a bound.
constexpr int64_t kLeastBounded = 4096;

// For a large float32 result of a kernel that has just run on the CPU. It notes the result's bound.
bool IsFiniteResult(const tf::OpKernel& kernel, tf::OpKernelContext* context,
                    const tf::Tensor& result, SamebitsThreads threads);

// For a tensor that is changed in place.
void ForgetBound(const tf::Tensor& tensor);

}  // namespace samebits_tf

#endif  // TF_OPS_BOUNDS_H_
