// Reads the tensors of a kernel that is running, on whichever device they are.
#ifndef TF_OPS_KERNEL_TENSORS_H_
#define TF_OPS_KERNEL_TENSORS_H_

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "tf_ops/kernel.h"

namespace samebits_tf {

// A set of the values other than 0 that samebits_classify gives.
using Kinds = std::bitset<SAMEBITS_PLUS_INFINITY + 1>;

bool HasFloats(const tf::Tensor& tensor);

bool ShareMemory(const tf::Tensor& a, const tf::Tensor& b);

class KernelTensors {
 protected:
  KernelTensors(const tf::OpKernel& kernel, tf::OpKernelContext* context)
      : kernel_(kernel), context_(context) {}

  // Most runs never ask, which spares them a miss in the cache.
  const std::string& Op() const { return kernel_.type_string(); }
  // Invalid if there is no first input, or it is a variable of TensorFlow 1.
  tf::DataType FirstType() const;
  tf::Tensor Input(int index) const;
  tf::Tensor Variable(int index) const;
  std::string ArrayName() const;
  bool IsOnHost(tf::MemoryType memory) const;
  bool IsAnInput(const tf::Tensor& tensor) const;
  bool IsAnOutput(const tf::Tensor& tensor) const;

  // Empty if it has no floats, or cannot be had now.
  tf::Tensor OnHost(const tf::Tensor& tensor, tf::MemoryType memory) const;
  // Empty if the tensor is finite.
  std::vector<uint8_t> Classes(const tf::Tensor& tensor, tf::MemoryType memory) const;
  // Of a variable on the host, those that this kernel's integer input names.
  bool AreIndexedRowsFinite(const tf::Tensor& variable) const;
  // The result of another node on this kernel's inputs. This kernel's own result stays.
  tf::Tensor Computed(const tf::NodeDef& node);

  // Call it before the kernel runs, which then overwrites none of them.
  void KeepInputs();
  // Runs the kernel again, with 1 for each NaN and infinity of its inputs but the `kept` kinds.
  // Gives the kinds in that result, or all if it cannot be run. The kernel must have no state.
  Kinds KindsInATrial(int output, Kinds kept) const;

  const tf::OpKernel& kernel_;
  tf::OpKernelContext* context_;
  bool may_wait_ = true;  // for a copy from the device

 private:
  std::vector<tf::Tensor> kept_inputs_;
};

}  // namespace samebits_tf

#endif  // TF_OPS_KERNEL_TENSORS_H_
