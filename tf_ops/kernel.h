// The one TensorFlow kernel: it hands its tensors to the kernel library.
#ifndef TF_OPS_KERNEL_H_
#define TF_OPS_KERNEL_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/runtime/samebits.h"
#include "tensorflow/core/framework/kernel_def_builder.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace samebits_tf {

namespace tf = tensorflow;

// Indexed by SamebitsDType.
constexpr tf::DataType kTypes[] = {tf::DT_FLOAT, tf::DT_HALF, tf::DT_BFLOAT16, tf::DT_INT32};
constexpr int32_t kTypeCount = sizeof(kTypes) / sizeof(kTypes[0]);

SamebitsThreads ThreadsOf(tf::OpKernelContext* context);

// The result points into `dims`, which this fills.
SamebitsInput InputOf(const tf::Tensor& tensor, std::vector<int64_t>& dims);

// Finds the output's shape from the call's op and input shapes. -1 is an unknown dimension.
tf::Status OutputDims(const SamebitsCall& call, std::vector<int64_t>& dims);

using KernelFactory = tf::OpKernel* (*)(tf::OpKernelConstruction*);
tf::OpKernel* NewKernel(tf::OpKernelConstruction* context);

// Registers a kernel on the CPU, for our own op or for TensorFlow's.
void RegisterKernel(const std::string& op_name, tf::DataType type, int32_t priority,
                    KernelFactory factory = NewKernel);

}  // namespace samebits_tf

#endif  // TF_OPS_KERNEL_H_
