#include "tf_ops/host_watch.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"
#include "tf_ops/unported.h"

namespace samebits_tf {
namespace {

// The adapters' own nodes, whose functions go to the graph engine.
bool IsAdapterNode(const tf::NodeDef& node) {
  return node.op() == "GeOp" || node.op() == "DPOP" || node.op() == "NpuCall";
}

const char* LogPath() { return std::getenv("SAMEBITS_NODE_LOG"); }

void Log(const std::string& line) { std::ofstream(LogPath(), std::ios::app) << line + '\n'; }

// "OWNER NAME OP INPUT...;". The owner is the node itself, or the one whose function holds it.
std::string Entry(const tf::Node& owner, const tf::NodeDef& node) {
  std::string entry = owner.name() + ' ' + node.name() + ' ' + node.op();
  for (const std::string& input : node.input()) {
    entry += ' ' + input;
  }
  return entry + ';';
}

// The same, from a node's edges, which its definition may no longer match. Flags begin with "!".
std::string Entry(const tf::Node& node) {
  std::string entry = node.name() + ' ' + node.name() + ' ' + node.type_string();
  for (const tf::Edge* edge : node.in_edges()) {
    entry += (edge->IsControlEdge() ? " ^" : " ") + edge->src()->name();
  }
  const auto has_handle = [](const tf::DataTypeVector& types) {
    return std::count(types.begin(), types.end(), tf::DT_RESOURCE) != 0;
  };
  if (has_handle(node.input_types()) || has_handle(node.output_types())) {
    entry += " !handle";
  }
  if (node.attrs().Find(kWholeRunMark) != nullptr) {
    return entry + " !whole;";
  }
  return entry + (node.attrs().Find(kHostMark) != nullptr ? " !marked;" : ";");
}

std::string Listing(const tf::GraphOptimizationPassOptions& options) {
  std::string listing;
  for (const auto& partition : *options.partition_graphs) {
    for (const tf::Node* owner : partition.second->op_nodes()) {
      NodeWalk(options.flib_def, [&](const tf::NodeDef& node) {
        listing += &node == &owner->def() ? Entry(*owner) : Entry(*owner, node);
        return true;
      }).FromNode(owner->def());
    }
  }
  return listing;
}

// Logs the nodes of our ops that stay on the host, including those of a type that our kernel lacks
// and so cannot log. Returns whether there are any.
bool LogHostNodes(const tf::GraphOptimizationPassOptions& options) {
  bool found = false;
  NodeWalk walk(options.flib_def, [&](const tf::NodeDef& node) {
    const int32_t op = FindServedOp(node.op());
    if (op >= 0) {
      LogHostNode(op, node.name());
      found = true;
    }
    return !IsAdapterNode(node);
  });
  for (const auto& partition : *options.partition_graphs) {
    for (const tf::Node* node : partition.second->op_nodes()) {
      walk.FromNode(node->def());
    }
  }
  return found;
}

class HostWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (LogPath() == nullptr || options.partition_graphs == nullptr) {
      return tf::Status();
    }
    const Judge may_run = TakeJudge();
    if (may_run != nullptr && !may_run(Listing(options).c_str())) {
      return tf::errors::Cancelled("samebits must first copy this run's variables.");
    }
    if (LogHostNodes(options)) {
      Log("graph " + Listing(options));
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
    Log(std::string("host ") + Ops()[op].name + ' ' + node);
  }
}

}  // namespace samebits_tf
