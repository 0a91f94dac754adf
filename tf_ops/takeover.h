// Putting a kernel of ours in the place of one of TensorFlow's. Graphs stay as they are.
#ifndef TF_OPS_TAKEOVER_H_
#define TF_OPS_TAKEOVER_H_

#include <cstdint>
#include <string>

#include "tf_ops/kernel.h"

namespace samebits_tf {

bool WeHave(int32_t op, tf::DataType type);

// Registers a kernel in the place of TensorFlow's own, which StockKernel then gives. Does nothing
// if TensorFlow has none, or if this was done before. Returns false if it failed.
bool ReplaceStockKernel(const std::string& op_name, tf::DataType type, KernelFactory factory);

// Whether an audit watches this node of another op, as long as it runs on the CPU.
bool IsWatched(const tf::NodeDef& node);

// Makes TensorFlow's own kernel for this node. The constructor of a wrapping kernel calls it.
tf::OpKernel* StockKernel(const tf::OpKernelConstruction& context);

}  // namespace samebits_tf

#endif  // TF_OPS_TAKEOVER_H_
