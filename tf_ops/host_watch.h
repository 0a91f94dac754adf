// On the adapter route, sees how the adapter has split each graph between the host and the NPU,
// which it does without a word. python/samebits/routes/adapter/node_log.py reads these events.
#ifndef TF_OPS_HOST_WATCH_H_
#define TF_OPS_HOST_WATCH_H_

#include <cstdint>
#include <string>

namespace samebits_tf {

// Notes that a node ran on the host. It does nothing unless an adapter is in use.
void LogHostNode(int32_t op, const std::string& node);

}  // namespace samebits_tf

#endif  // TF_OPS_HOST_WATCH_H_
