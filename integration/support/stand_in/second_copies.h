// The part of the stand-in adapter that gives the NPU its own copy of each variable and table.
//
// As on the real adapters, a run uses the host's copy if it initializes an iterator, calls a
// tf.function or has a sharded Saver, if the node is marked, or if an op that CANN lacks takes its
// reference or handle. A variable there cannot change its shape. A py_func between a variable's
// reader and its writer tears the two apart.
//
// The real adapter moves such nodes into a function. We run them in place under other names, and
// show the passes in between a graph in which they have moved.
#ifndef INTEGRATION_SUPPORT_STAND_IN_SECOND_COPIES_H_
#define INTEGRATION_SUPPORT_STAND_IN_SECOND_COPIES_H_

#include <algorithm>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/graph.h"

namespace second_copies {

namespace tf = tensorflow;

inline bool IsOfKind(const tf::Node* node, const std::set<std::string>& kinds) {
  return std::any_of(kinds.begin(), kinds.end(), [&](const std::string& kind) {
    return node->type_string().find(kind) != std::string::npos;
  });
}

inline bool HasTakerOfKind(const tf::Node* node, const std::set<std::string>& kinds) {
  const auto takers = node->out_nodes();
  return std::any_of(takers.begin(), takers.end(),
                     [&](const tf::Node* taker) { return IsOfKind(taker, kinds); });
}

inline bool HasNodeOfKind(const tf::Graph& graph, const std::set<std::string>& kinds) {
  const auto nodes = graph.op_nodes();
  return std::any_of(nodes.begin(), nodes.end(),
                     [&](const tf::Node* node) { return IsOfKind(node, kinds); });
}

inline bool GoesToNpu(const tf::Node* node) {
  return IsOfKind(node, {"VariableV2", "VarHandleOp", "HashTable"}) &&
         node->attrs().Find("_without_npu_compile") == nullptr &&
         !HasTakerOfKind(node, {"SparseApplyMomentum", "Dataset", "TextFile"});
}

// The real graph engine loses such a write without a word.
inline bool IsWrittenIndirectly(const tf::Node* variable) {
  std::vector<const tf::Node*> passers{variable};
  for (size_t i = 0; i < passers.size(); ++i) {
    for (const tf::Edge* edge : passers[i]->out_edges()) {
      const tf::Node* taker = edge->dst();
      if (edge->dst_input() != 0) {
        continue;
      }
      if (i > 0 && IsOfKind(taker, {"Assign"})) {
        return true;
      }
      const bool takes_handle = taker->input_type(0) == tf::DT_RESOURCE;
      if (taker->IsEnter() || (takes_handle && (taker->IsSwitch() || taker->IsIdentity()))) {
        passers.push_back(taker);
      }
    }
  }
  return false;
}

// Changes `graph` to use the NPU's copies, and fills `shown` with what the real adapter would make.
inline tf::Status Split(tf::Graph& graph, tf::FunctionLibraryDefinition& library,
                        tf::Graph& shown) {
  static int clusters = 0;
  const auto nodes = graph.op_nodes();
  const bool calls_function = std::any_of(nodes.begin(), nodes.end(), [](const tf::Node* node) {
    return node->name().find("StatefulPartitionedCall") == 0;
  });
  const bool stays_on_host =
      calls_function || HasNodeOfKind(graph, {"MakeIterator", "ShardedFilename"});
  const bool has_python = HasNodeOfKind(graph, {"PyFunc"});
  bool passes_handle = false;
  tf::FunctionDef function;
  function.mutable_signature()->set_name("Variables" + std::to_string(++clusters));
  std::set<std::string> moved;
  for (const tf::Node* node : graph.op_nodes()) {
    if (stays_on_host || !GoesToNpu(node)) {
      continue;
    }
    if (has_python && HasTakerOfKind(node, {"Apply"})) {
      if (node->IsVariable()) {
        return tf::errors::InvalidArgument(
            "Ref Tensors (e.g., Variables) are not supported as args: tensor ", node->name());
      }
      passes_handle = true;
    }
    if (node->IsVariable() && node->attrs().Find("shape")->shape().unknown_rank()) {
      return tf::errors::Internal("The NPU cannot set memory aside for ", node->name());
    }
    moved.insert(node->name());
    *function.add_node_def() = node->def();
    for (const tf::Node* taker : node->out_nodes()) {
      tf::NodeDef* def = function.add_node_def();
      def->set_name(taker->name());
      def->set_op(taker->type_string());
      def->add_input(node->name());
    }
  }

  tf::Status status = library.AddFunctionDef(function);
  std::vector<tf::Node*> copies(graph.num_node_ids());
  for (tf::Node* node : graph.op_nodes()) {
    if (moved.count(node->name()) == 0) {
      copies[node->id()] = shown.CopyNode(node);
      continue;
    }
    node->set_name(node->name() + "/on_npu");
    node->ClearAttr("container");
    node->AddAttr("container", "npu");
  }
  for (const tf::Edge* edge : graph.edges()) {
    tf::Node* from = copies[edge->src()->id()];
    tf::Node* to = copies[edge->dst()->id()];
    if (from != nullptr && to != nullptr) {
      shown.AddEdge(from, edge->src_output(), to, edge->dst_input());
    }
  }
  if (!moved.empty() && status.ok()) {
    tf::NodeDef cluster;
    cluster.set_name(function.signature().name());
    cluster.set_op("GeOp");
    tf::AddNodeAttr("T", passes_handle ? tf::DT_RESOURCE : tf::DT_FLOAT, &cluster);
    (*cluster.mutable_attr())["function"].mutable_func()->set_name(cluster.name());
    shown.AddNode(cluster, &status);
  }
  return status;
}

// Holds the graph that will run, while the later passes see the other.
static thread_local std::unique_ptr<tf::Graph> hidden;

inline tf::Status Show(const tf::GraphOptimizationPassOptions& options) {
  std::unique_ptr<tf::Graph>& graph = options.partition_graphs->begin()->second;
  auto shown = std::make_unique<tf::Graph>(tf::OpRegistry::Global());
  TF_RETURN_IF_ERROR(Split(*graph, *options.flib_def, *shown));
  hidden = std::exchange(graph, std::move(shown));
  return tf::Status();
}

inline tf::Status Restore(const tf::GraphOptimizationPassOptions& options) {
  std::unique_ptr<tf::Graph>& graph = options.partition_graphs->begin()->second;
  graph = std::move(hidden);
  for (const tf::Node* node : graph->op_nodes()) {
    if (node->name().find("/on_npu") != std::string::npos && IsWrittenIndirectly(node)) {
      return tf::errors::Internal("The NPU has lost a write to ", node->name());
    }
  }
  return tf::Status();
}

}  // namespace second_copies

#endif  // INTEGRATION_SUPPORT_STAND_IN_SECOND_COPIES_H_
