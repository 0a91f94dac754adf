// The part of the stand-in adapter that cuts a graph into clusters, and gives them the graph
// engine's ways with variables.
//
// As on the real npu_bridge:
// - A node may go if CANN lists its op, and if all that share a variable or a handle with it may.
// - A run that initializes an iterator stays on the host as a whole.
// - The host's nodes cut the others into clusters, with no regard for a cond or a loop. Only the
//   largest goes, unless mix_compile_mode is on.
// - A reference cannot cross between a cluster and the host.
//
// As in the real graph engine:
// - The NPU has its own copy of each variable, known by the name of its node alone.
// - All constants of one name have the value of the first.
// - Every variable counts as initialized, and no Assert is run.
// - A read makes no copy. Here its users see every write that is not made to wait for them.
#ifndef INTEGRATION_SUPPORT_STAND_IN_CLUSTERS_H_
#define INTEGRATION_SUPPORT_STAND_IN_CLUSTERS_H_

#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/core/framework/function.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/algorithm.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/graph/node_builder.h"

namespace clusters {

namespace tf = tensorflow;
using Nodes = std::set<tf::Node*, tf::NodeComparatorID>;

inline std::vector<tf::Node*> OpsOf(const tf::Graph& graph) {
  return {graph.op_nodes().begin(), graph.op_nodes().end()};
}

inline std::vector<const tf::Edge*> Copy(const tf::EdgeSet& edges) {
  return {edges.begin(), edges.end()};
}

inline bool Is(const tf::Node* node, const char* kind) {
  return node->type_string().find(kind) != std::string::npos;
}

inline bool CarriesState(const tf::Edge* edge) {
  const auto type =
      edge->IsControlEdge() ? tf::DT_INVALID : edge->dst()->input_type(edge->dst_input());
  return tf::IsRefType(type) || type == tf::DT_RESOURCE || type == tf::DT_VARIANT;
}

inline Nodes Candidates(const tf::Graph& graph,
                        const std::function<bool(const tf::Node*)>& may_go) {
  Nodes found;
  for (tf::Node* node : graph.op_nodes()) {
    if (Is(node, "MakeIterator")) {
      return {};
    }
    const bool is_free = node->IsConstant() && (*node->in_nodes().begin())->IsSource();
    if (!is_free && may_go(node)) {
      found.insert(node);
    }
  }
  for (size_t before = 0; before != found.size();) {
    before = found.size();
    for (const tf::Edge* edge : graph.edges()) {
      if (CarriesState(edge) && found.count(edge->src()) != found.count(edge->dst())) {
        found.erase(edge->src());
        found.erase(edge->dst());
      }
    }
  }
  return found;
}

// Two candidates are in one cluster unless the host is on a path between them.
inline std::vector<Nodes> Find(const tf::Graph& graph, const Nodes& candidates, bool mixes) {
  std::vector<tf::Node*> order;
  tf::GetReversePostOrder(graph, &order, tf::NodeComparatorID(),
                          [](const tf::Edge& edge) { return !edge.src()->IsNextIteration(); });
  std::map<const tf::Node*, size_t> level;  // Odd ones are the NPU's.
  std::map<size_t, Nodes> by_level;
  for (tf::Node* node : order) {
    size_t own = 0;
    for (const tf::Node* input : node->in_nodes()) {
      own = std::max(own, level[input]);
    }
    level[node] = own += (own + candidates.count(node)) % 2;
    if (own % 2 == 1) {
      by_level[own].insert(node);
    }
  }
  std::vector<Nodes> found;
  for (const auto& entry : by_level) {
    if (mixes || found.empty()) {
      found.push_back(entry.second);
    } else if (entry.second.size() > found[0].size()) {
      found[0] = entry.second;
    }
  }
  return found;
}

// Moves the nodes into `body`, and puts the node that `builder` makes in their place.
inline tf::Status Move(const Nodes& cluster, tf::NodeBuilder& builder, tf::Graph& graph,
                       tf::Graph& body) {
  std::map<const tf::Node*, tf::Node*> copies;
  for (const tf::Node* node : cluster) {
    copies[node] = body.CopyNode(node);
  }
  std::vector<tf::NodeBuilder::NodeOut> inputs;
  std::vector<const tf::Edge*> leaving;
  tf::DataTypeVector results;
  for (const tf::Edge* edge : graph.edges()) {
    const bool from = cluster.count(edge->src()) != 0;
    const bool to = cluster.count(edge->dst()) != 0;
    const int slot = edge->dst_input();
    const auto type = slot < 0 ? tf::DT_INVALID : edge->dst()->input_type(slot);
    const std::string name = "edge_" + std::to_string(edge->id());
    tf::Node* added = nullptr;
    if (from && to) {
      body.AddEdge(copies[edge->src()], edge->src_output(), copies[edge->dst()], slot);
    } else if ((from || to) && tf::IsRefType(type)) {
      return tf::errors::InvalidArgument("Ref Tensors (e.g., Variables) are not supported as args");
    } else if (to && slot < 0) {
      builder.ControlInput(edge->src());
    } else if (to && edge->src()->IsConstant() && edge->src()->def().input_size() == 0) {
      added = body.CopyNode(edge->src());
      static std::atomic<int> copies_made{0};
      added->set_name("copy_" + std::to_string(++copies_made));
    } else if (to) {
      TF_RETURN_IF_ERROR(tf::NodeBuilder(name, "_Arg")
                             .Attr("T", type)
                             .Attr("index", static_cast<int>(inputs.size()))
                             .Finalize(&body, &added));
      inputs.emplace_back(edge->src(), edge->src_output());
    } else if (from) {
      leaving.push_back(edge);
    }
    if (added != nullptr) {
      body.AddEdge(added, 0, copies[edge->dst()], slot);
    } else if (from && !to && slot >= 0) {
      TF_RETURN_IF_ERROR(tf::NodeBuilder(name, "_Retval")
                             .Input(copies[edge->src()], edge->src_output())
                             .Attr("index", static_cast<int>(results.size()))
                             .Finalize(&body, &added));
      results.push_back(type);
    }
  }
  tf::Node* call = nullptr;
  TF_RETURN_IF_ERROR(builder.Input(inputs).Attr("Tout", results).Finalize(&graph, &call));
  call->set_assigned_device_name((*cluster.begin())->assigned_device_name());
  int result = 0;
  for (const tf::Edge* edge : leaving) {
    graph.AddEdge(call, edge->IsControlEdge() ? -1 : result++, edge->dst(), edge->dst_input());
  }
  for (tf::Node* node : cluster) {
    graph.RemoveNode(node);
  }
  return tf::Status();
}

// Makes a node with the inputs, the users and the name of an old one, and removes that.
inline tf::Status Replace(tf::Node* old, tf::NodeBuilder& builder, tf::Graph& graph) {
  for (const tf::Edge* edge : old->in_edges()) {
    if (edge->IsControlEdge()) {
      builder.ControlInput(edge->src());
    }
  }
  tf::Node* replacement = nullptr;
  TF_RETURN_IF_ERROR(builder.Finalize(&graph, &replacement));
  replacement->set_assigned_device_name(old->assigned_device_name());
  for (const tf::Edge* edge : old->out_edges()) {
    graph.AddEdge(replacement, edge->src_output(), edge->dst(), edge->dst_input());
  }
  graph.RemoveNode(old);
  return tf::Status();
}

// `value` is the read, or an Identity of it, which the engine removes.
inline void ReadLate(tf::Node* read, tf::Node* value, tf::Graph& graph) {
  tf::Node* variable = nullptr;
  if (!read->input_node(0, &variable).ok()) {
    return;
  }
  for (const tf::Edge* use : Copy(value->out_edges())) {
    if (use->IsControlEdge()) {
      continue;
    }
    if (use->dst()->IsIdentity()) {
      ReadLate(read, use->dst(), graph);
      continue;
    }
    Nodes later;
    tf::DFSFrom(graph, {use->dst()}, [&](tf::Node* node) { later.insert(node); }, nullptr);
    tf::Node* again = graph.CopyNode(read);
    again->set_name(graph.NewName(read->name()));
    for (const tf::Edge* edge : Copy(variable->out_edges())) {
      if ((Is(edge->dst(), "Assign") || Is(edge->dst(), "Apply")) &&
          later.count(edge->dst()) == 0) {
        graph.AddControlEdge(edge->dst(), again);
      }
    }
    graph.AddEdge(variable, 0, again, 0);
    graph.AddControlEdge(value, again);
    graph.AddEdge(again, 0, use->dst(), use->dst_input());
    graph.RemoveEdge(use);
  }
}

using Constants = std::map<std::string, tf::AttrValue>;

inline tf::Status TreatVariablesAsTheEngineDoes(tf::Graph& graph, Constants& constants) {
  const std::vector<tf::Node*> nodes = OpsOf(graph);
  const bool branches = std::any_of(nodes.begin(), nodes.end(), std::mem_fn(&tf::Node::IsSwitch));
  for (tf::Node* node : nodes) {
    if (node->IsVariable() || Is(node, "VarHandleOp")) {
      for (const auto& pair : {std::make_pair("container", std::string("npu")),
                               std::make_pair("shared_name", node->name())}) {
        node->ClearAttr(pair.first);
        node->AddAttr(pair.first, pair.second);
      }
    } else if (node->IsConstant()) {
      const tf::AttrValue value = *node->attrs().Find("value");
      node->ClearAttr("value");
      node->AddAttr("value", constants.emplace(node->name(), value).first->second);
    } else if (Is(node, "ReadVariableOp") && !branches) {
      ReadLate(node, node, graph);
    } else if (Is(node, "Initialized")) {
      tf::NodeBuilder yes(node->name(), "Const");
      yes.Attr("dtype", tf::DT_BOOL).Attr("value", tf::Tensor(true));
      TF_RETURN_IF_ERROR(Replace(node, yes, graph));
    } else if (node->type_string() == "Assert") {
      tf::NodeBuilder nothing(node->name(), "NoOp");
      TF_RETURN_IF_ERROR(Replace(node, nothing, graph));
    }
  }
  return tf::Status();
}

}  // namespace clusters

#endif  // INTEGRATION_SUPPORT_STAND_IN_CLUSTERS_H_
