// Registering a kernel does nothing to those that TensorFlow has made already, for its eager cache,
// its functions, Sessions and iterators. Clearing that cache would restart each seeded random op.
// So the stock kernel's class gets another Compute, which asks the registry again. That also puts a
// kernel in place without a priority, which would change where TensorFlow places the node.
#ifndef TF_OPS_EARLIER_KERNELS_H_
#define TF_OPS_EARLIER_KERNELS_H_

#include <string>

#include "tf_ops/kernel.h"

namespace samebits_tf {

// Call it after registering another kernel in this one's place. It reaches the whole class. Returns
// false if the system does not allow it. Only one thread at a time may call it.
bool RedirectClassOf(const tf::OpKernel& stock);

// Runs TensorFlow's own Compute, whether or not its class has been redirected.
void ComputeAsStock(tf::OpKernel* stock, tf::OpKernelContext* context);

// Registers a CPU kernel that TensorFlow itself never chooses, and that only a redirected class
// runs.
void RegisterUnranked(const std::string& op_name, tf::DataType type, KernelFactory factory);
bool HasUnrankedKernel(const std::string& op_name, tf::DataType type);

}  // namespace samebits_tf

#endif  // TF_OPS_EARLIER_KERNELS_H_
