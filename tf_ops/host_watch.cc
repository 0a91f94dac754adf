#include "tf_ops/host_watch.h"

#include <cstdlib>
#include <set>

#include "kernels/events/log.h"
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

const char* LogFolder() { return std::getenv(samebits::events::kFolderVariable); }

void Log(const std::string& kind, const std::string& detail, const std::string& node) {
  const std::string fields = '"' + kind + "\", \"" + detail + '"';
  samebits::events::Append(LogFolder(), "Placed", fields.c_str(), node.c_str());
}

// Logs the nodes of our ops that stay on the host, including those of a type that our kernel lacks
// and so cannot log. With each goes what the report needs to explain that: the op that holds it,
// whether the program marked it, and the ops that stay on the host with it.
class HostWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (LogFolder() == nullptr || options.partition_graphs == nullptr) {
      return tf::Status();
    }
    std::set<std::string> ops;
    std::vector<std::pair<std::string, std::string>> owners_and_nodes;
    const tf::Node* owner = nullptr;
    NodeWalk walk(options.flib_def, [&](const tf::NodeDef& node) {
      const int32_t op = FindServedOp(node.op());
      if (op >= 0) {
        LogHostNode(op, node.name());
        const bool is_marked = owner->attrs().Find("_without_npu_compile") != nullptr;
        owners_and_nodes.emplace_back(is_marked ? "marked" : owner->type_string(), node.name());
      }
      ops.insert(node.op());
      return !IsAdapterNode(node);
    });
    for (const auto& partition : *options.partition_graphs) {
      for (const tf::Node* node : partition.second->op_nodes()) {
        owner = node;
        walk.FromNode(node->def());
      }
    }
    for (auto& left : owners_and_nodes) {
      for (const std::string& op : ops) {
        left.first += ' ' + op;
      }
      Log("left", left.first, left.second);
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
  if (LogFolder() != nullptr) {
    Log("host", Ops()[op].name, node);
  }
}

}  // namespace samebits_tf
