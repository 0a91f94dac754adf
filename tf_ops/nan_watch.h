// An op that looks at a result, or a variable's update, which XLA would have computed. XLA's own
// simplifications hide some NaNs, as in x * cast(mask). So if such a result is NaN without XLA, an
// audit cannot tell whether it is today.
#ifndef TF_OPS_NAN_WATCH_H_
#define TF_OPS_NAN_WATCH_H_

#include <string>

#include "tf_ops/kernel.h"

namespace samebits_tf {

// The node takes `tensor`, and the report calls it `name`.
tf::NodeDef NanWatchOf(const std::string& tensor, tf::DataType type, const std::string& name);

}  // namespace samebits_tf

#endif  // TF_OPS_NAN_WATCH_H_
