// XLA's own simplifications hide some NaNs, as in x * cast(mask). So if work that was taken from
// XLA makes a NaN, an audit cannot tell whether it does today. These add nodes that look for one in
// such products, in the updates of variables, and in the results.
#ifndef TF_OPS_NAN_WATCH_H_
#define TF_OPS_NAN_WATCH_H_

#include <vector>

#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"

namespace samebits_tf {

// Whether it turns a boolean into a number, as for a mask.
bool IsMask(const tf::NodeDef& node);

// They add nothing unless an audit is on.
tf::Status WatchForNans(tf::Graph& graph, const std::vector<tf::Node*>& cluster);
void WatchForNans(tf::FunctionDef& function, const tf::FunctionLibraryDefinition& library);

}  // namespace samebits_tf

#endif  // TF_OPS_NAN_WATCH_H_
