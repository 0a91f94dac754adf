#include "tf_ops/host_watch.h"

#include <cstdlib>
#include <fstream>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

// The adapters' own nodes, whose functions go to the graph engine.
bool IsAdapterNode(const tf::NodeDef& node) {
  return node.op() == "GeOp" || node.op() == "DPOP" || node.op() == "NpuCall";
}

const char* LogPath() { return std::getenv("SAMEBITS_NODE_LOG"); }

// Our kernel logs itself. This finds the nodes of other types too.
class HostWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (LogPath() == nullptr || options.partition_graphs == nullptr) {
      return tf::Status();
    }
    NodeWalk walk(options.flib_def, [](const tf::NodeDef& node) {
      const int32_t op = FindServedOp(node.op());
      if (op >= 0) {
        LogHostNode(op, node.name());
      }
      return !IsAdapterNode(node);
    });
    for (const auto& partition : *options.partition_graphs) {
      for (const tf::Node* node : partition.second->op_nodes()) {
        walk.FromNode(node->def());
      }
    }
    return tf::Status();
  }
};

// The adapter's own passes end at phase 103 of this group, the last.
const tf::optimization_registration::OptimizationPassRegistration kHostWatch(
    tf::OptimizationPassRegistry::POST_PARTITIONING, 1000,
    std::unique_ptr<tf::GraphOptimizationPass>(new HostWatch), "SamebitsHostWatch");

}  // namespace

void LogHostNode(int32_t op, const std::string& node) {
  if (LogPath() != nullptr) {
    std::ofstream(LogPath(), std::ios::app)
        << std::string("host ") + Ops()[op].name + ' ' + node + '\n';
  }
}

}  // namespace samebits_tf
