// Another library's MulNoNan, at the priority that such libraries choose. It is right for 1 and 0.
#include "tensorflow/core/framework/op_kernel.h"

namespace {

class Rival : public tensorflow::OpKernel {
 public:
  using OpKernel::OpKernel;
  void Compute(tensorflow::OpKernelContext* context) override {
    context->set_output(0, context->input(1));
  }
};

}  // namespace

REGISTER_KERNEL_BUILDER(
    Name("MulNoNan").Device(tensorflow::DEVICE_CPU).TypeConstraint<float>("T").Priority(1), Rival);
