// On the adapter route, logs the nodes of our ops that the adapter leaves on the host, which it
// does without a word. The format is that of python/samebits/launching/node_log.py.
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

class HostNodes {
 public:
  explicit HostNodes(const tf::FunctionLibraryDefinition* library) : library_(library) {}

  void Add(const tf::NodeDef& node) {
    // The adapters' own nodes, whose functions go to the graph engine.
    if (node.op() == "GeOp" || node.op() == "DPOP" || node.op() == "NpuCall") {
      return;
    }
    for (const SamebitsOp& op : Ops()) {
      if (node.op() == op.name || node.op() == kOwnPrefix + std::string(op.name)) {
        lines_ += std::string("host ") + op.name + ' ' + node.name() + '\n';
      }
    }
    AddFunction(node.op());
    for (const auto& attribute : node.attr()) {
      AddFunction(attribute.second.func().name());
      for (const auto& branch : attribute.second.list().func()) {
        AddFunction(branch.name());
      }
    }
  }

  const std::string& Lines() const { return lines_; }

 private:
  void AddFunction(const std::string& name) {
    const tf::FunctionDef* function = library_ == nullptr ? nullptr : library_->Find(name);
    if (function != nullptr && seen_.insert(name).second) {
      for (const tf::NodeDef& node : function->node_def()) {
        Add(node);
      }
    }
  }

  const tf::FunctionLibraryDefinition* library_;
  std::set<std::string> seen_;
  std::string lines_;
};

class HostWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    const char* path = std::getenv("SAMEBITS_NODE_LOG");
    if (path == nullptr || options.partition_graphs == nullptr) {
      return tf::Status();
    }
    HostNodes nodes(options.flib_def);
    for (const auto& partition : *options.partition_graphs) {
      for (const tf::Node* node : partition.second->op_nodes()) {
        nodes.Add(node->def());
      }
    }
    std::ofstream(path, std::ios::app) << nodes.Lines();
    return tf::Status();
  }
};

// The adapter's own passes end at phase 103 of this group, the last.
const tf::optimization_registration::OptimizationPassRegistration kHostWatch(
    tf::OptimizationPassRegistry::POST_PARTITIONING, 1000,
    std::unique_ptr<tf::GraphOptimizationPass>(new HostWatch), "SamebitsHostWatch");

}  // namespace
}  // namespace samebits_tf
