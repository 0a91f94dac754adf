// Registering a kernel does nothing to those that TensorFlow has made already, for its eager cache,
// its functions, Sessions and iterators. Clearing that cache would restart each seeded random op.
// So the stock kernel's class gets another Compute, which asks the registry again.
#ifndef TF_OPS_EARLIER_KERNELS_H_
#define TF_OPS_EARLIER_KERNELS_H_

#include "tf_ops/kernel.h"

namespace samebits_tf {

// Call it after registering another kernel in this one's place. It reaches the whole class. Returns
// false if the system does not allow it. Only one thread at a time may call it.
bool RedirectClassOf(const tf::OpKernel& stock);

// Runs TensorFlow's own Compute, whether or not its class has been redirected.
void ComputeAsStock(tf::OpKernel* stock, tf::OpKernelContext* context);

}  // namespace samebits_tf

#endif  // TF_OPS_EARLIER_KERNELS_H_
