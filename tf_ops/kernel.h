// The one TensorFlow kernel: it hands its tensors to the kernel library.
#ifndef TF_OPS_KERNEL_H_
#define TF_OPS_KERNEL_H_

#include <cstdint>
#include <set>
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

// The registry's name for each kernel of ours.
constexpr char kKernelClass[] = "samebits";

// Registers a kernel for our own op or for TensorFlow's. On any device but the CPU, it asks for its
// tensors in host memory.
void RegisterKernel(const std::string& op_name, tf::DataType type, const std::string& device,
                    int32_t priority, KernelFactory factory = NewKernel);

// The types of device, besides the CPU, that have kernels for this op of TensorFlow's and that copy
// tensors for a kernel which asks for host memory: GPUs and pluggable devices.
std::set<std::string> OtherDevicesOf(const std::string& op_name);

std::vector<int64_t> DimsOf(const tf::Tensor& tensor);

// The next two take a tensor of one of these types, in host memory.
bool IsFloat(tf::DataType type);
SamebitsFloats FloatsOf(const tf::Tensor& tensor);
bool IsFinite(const tf::Tensor& tensor);

// DT_INVALID if the node has no attribute T, or leaves it open.
tf::DataType TypeOf(const tf::NodeDef& node);

}  // namespace samebits_tf

#endif  // TF_OPS_KERNEL_H_
