// Switches XLA off for the functions and clusters that hold our ops, and marks their nodes so that
// they can keep XLA's rules. It changes only the copy of a graph that is about to run.
#include <algorithm>
#include <atomic>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/core/common_runtime/device_set.h"
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/nan_watch.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"
#include "tf_ops/takeover.h"
#include "tf_ops/xla_marks.h"

namespace samebits_tf {
namespace {

constexpr char kCluster[] = "_XlaCluster";

std::atomic<bool> xla_is_off{false};

class XlaSwitch {
 public:
  explicit XlaSwitch(const tf::GraphOptimizationPassOptions& options)
      : graph_(**options.graph), library_(*options.flib_def) {
    if (options.device_set != nullptr) {
      devices_ = options.device_set->PrioritizedDeviceTypeList();
    }
  }

  tf::Status OffForFunctions() {
    for (tf::Node* node : Nodes()) {
      bool calls_xla = false;
      NodeWalk(&library_, [&](const tf::NodeDef& one) {
        calls_xla = calls_xla || CallsCompiledFunction(one, library_);
        return !calls_xla;
      }).FromNode(node->def());
      if (calls_xla) {
        TF_RETURN_IF_ERROR(Rewrite(node, false));
      }
    }
    return tf::Status();
  }

  tf::Status OffForClusters() {
    is_in_a_cluster_ = true;
    std::map<std::string, std::vector<tf::Node*>> clusters;
    for (tf::Node* node : Nodes()) {
      const tf::AttrValue* cluster = node->attrs().Find(kCluster);
      // On one of XLA's own devices, nothing else can run.
      if (cluster != nullptr && node->assigned_device_name().find(":XLA_") == std::string::npos) {
        clusters[cluster->s()].push_back(node);
      }
    }
    for (const auto& cluster : clusters) {
      const std::vector<tf::Node*>& nodes = cluster.second;
      if (std::any_of(nodes.begin(), nodes.end(), [&](auto* n) { return Matters(n->def()); }) &&
          std::all_of(nodes.begin(), nodes.end(), [&](auto* n) { return CanRun(n->def()); })) {
        NoteXlaIsOff();
        TF_RETURN_IF_ERROR(WatchForNans(graph_, nodes));
        for (tf::Node* node : nodes) {
          node->ClearAttr(kCluster);
          TF_RETURN_IF_ERROR(Rewrite(node, true));
        }
      }
    }
    return tf::Status();
  }

 private:
  std::vector<tf::Node*> Nodes() const {
    std::vector<tf::Node*> nodes;
    for (tf::Node* node : graph_.op_nodes()) {
      nodes.push_back(node);
    }
    return nodes;
  }

  // Whatever has nothing to look at stays with XLA, and so keeps its bits. Under XLA, a mask
  // could hide a NaN from an op in another function.
  bool Matters(const tf::NodeDef& start) const {
    bool matters = false;
    NodeWalk(&library_, [&](const tf::NodeDef& node) {
      matters = matters || FindOp(node.op()) >= 0 || IsWatched(node) ||
                (IsMask(node) && samebits_audit_is_on() != 0);
      return !matters;
    }).FromNode(start);
    return matters;
  }

  // Without XLA, and under XLA's rules. An inner function that asks for XLA answers for itself.
  bool CanRun(const tf::NodeDef& start) const {
    bool can = true;
    NodeWalk(&library_, [&](const tf::NodeDef& node) {
      const int32_t op = FindOp(node.op());
      const bool needs_ours = op >= 0 && Ops()[op].is_gate != 0;
      can = can && (needs_ours ? WeHave(op, TypeOf(node)) : HasKernel(node));
      return can && (&node == &start || !CallsCompiledFunction(node, library_));
    }).FromNode(start);
    return can;
  }

  bool HasKernel(const tf::NodeDef& node) const {
    return library_.Find(node.op()) != nullptr ||
           std::any_of(devices_.begin(), devices_.end(), [&](const tf::DeviceType& device) {
             return device.type_string().rfind("XLA_", 0) != 0 &&
                    tf::FindKernelDef(device, node, nullptr, nullptr).ok();
           });
  }

  bool Mark(tf::NodeDef& node) const {
    const int32_t op = FindOp(node.op());
    if (op < 0 || node.op() != Ops()[op].name) {
      return false;
    }
    auto& attributes = *node.mutable_attr();
    attributes[kTakenFromXlaMark].set_b(true);
    attributes[kClusteredMark].set_b(is_in_a_cluster_);
    if (!IsChosen(op) && Ops()[op].is_gate != 0) {
      node.set_op(kOwnPrefix + node.op());
      attributes["semantics"].set_s("xla");
      attributes[kUnchosenMark].set_b(true);
    }
    return true;
  }

  // Returns whether it changed the node.
  bool Rewrite(tf::NodeDef& node, bool is_for_xla) {
    bool has_changed = false;
    if (CallsCompiledFunction(node, library_)) {
      if (!Matters(node) || !CanRun(node)) {
        return false;
      }
      node.mutable_attr()->erase(kMustCompile);
      node.mutable_attr()->erase(kCompile);
      NoteXlaIsOff();
      is_for_xla = has_changed = true;
    }
    const auto redirect = [&](std::string& function) {
      const std::string& copy = Rewritten(function, is_for_xla);
      has_changed = has_changed || copy != function;
      function = copy;
    };
    redirect(*node.mutable_op());
    for (auto& attribute : *node.mutable_attr()) {
      tf::AttrValue& value = attribute.second;
      if (value.has_func()) {
        redirect(*value.mutable_func()->mutable_name());
      }
      for (int i = 0; i < value.list().func_size(); ++i) {
        redirect(*value.mutable_list()->mutable_func(i)->mutable_name());
      }
    }
    return (is_for_xla && Mark(node)) || has_changed;
  }

  // The name of a rewritten copy, because the function may have callers outside XLA too.
  const std::string& Rewritten(const std::string& name, bool is_for_xla) {
    static std::atomic<uint64_t> copies{0};
    const auto known = names_.emplace(std::make_pair(name, is_for_xla), name);
    const tf::FunctionDef* original = known.second ? library_.Find(name) : nullptr;
    if (original != nullptr) {
      tf::FunctionDef copy = *original;
      bool has_changed = is_for_xla;
      for (tf::NodeDef& node : *copy.mutable_node_def()) {
        has_changed = Rewrite(node, is_for_xla) || has_changed;
      }
      if (is_for_xla) {
        WatchForNans(copy, library_);
        for (const char* mark : {kMustCompile, kCompile, "_noinline"}) {
          copy.mutable_attr()->erase(mark);
        }
      }
      if (has_changed) {
        known.first->second = name + "_without_xla_" + std::to_string(++copies);
        copy.mutable_signature()->set_name(known.first->second);
        *new_functions_.add_function() = std::move(copy);
      }
    }
    return known.first->second;
  }

  tf::Status Rewrite(tf::Node* node, bool is_for_xla) {
    tf::NodeDef definition = node->def();
    if (!Rewrite(definition, is_for_xla)) {
      return tf::Status();
    }
    // In this order, because the graph may look for ops of the same name in the library.
    TF_RETURN_IF_ERROR(graph_.AddFunctionLibrary(new_functions_));
    TF_RETURN_IF_ERROR(library_.AddLibrary(new_functions_));
    new_functions_.Clear();
    tf::Status status;
    tf::Node* const replacement = graph_.AddNode(definition, &status);
    TF_RETURN_IF_ERROR(status);
    replacement->set_assigned_device_name(node->assigned_device_name());
    for (const tf::Edge* edge : node->in_edges()) {
      graph_.AddEdge(edge->src(), edge->src_output(), replacement, edge->dst_input());
    }
    for (const tf::Edge* edge : node->out_edges()) {
      graph_.AddEdge(replacement, edge->src_output(), edge->dst(), edge->dst_input());
    }
    graph_.RemoveNode(node);
    return tf::Status();
  }

  tf::Graph& graph_;
  tf::FunctionLibraryDefinition& library_;
  std::vector<tf::DeviceType> devices_{tf::DeviceType(tf::DEVICE_CPU)};
  std::map<std::pair<std::string, bool>, std::string> names_;
  tf::FunctionDefLibrary new_functions_;
  bool is_in_a_cluster_ = false;
};

template <tf::Status (XlaSwitch::*kStep)()>
class XlaSwitchPass : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    const bool applies = xla_is_off && options.graph != nullptr && options.flib_def != nullptr;
    return applies ? (XlaSwitch(options).*kStep)() : tf::Status();
  }
};

// TensorFlow inlines functions at phase 9 of this group.
const tf::optimization_registration::OptimizationPassRegistration kOffForFunctions(
    tf::OptimizationPassRegistry::PRE_PLACEMENT, 1,
    std::make_unique<XlaSwitchPass<&XlaSwitch::OffForFunctions>>(), "SamebitsOffForFunctions");

// XLA has chosen its clusters by phase 40 of this group, and cuts them out at phase 50.
const tf::optimization_registration::OptimizationPassRegistration kOffForClusters(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 45,
    std::make_unique<XlaSwitchPass<&XlaSwitch::OffForClusters>>(), "SamebitsOffForClusters");

}  // namespace
}  // namespace samebits_tf

extern "C" SAMEBITS_API void samebits_tf_switch_xla_off(int32_t is_off) {
  samebits_tf::xla_is_off = is_off != 0;
}
