// Looks at each graph as it is about to run. A node of the chosen ops must then have a kernel of
// ours. The audit hears of every other, and of each that a fused kernel has taken in.
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/util/device_name_utils.h"
#include "tf_ops/earlier_kernels.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"
#include "tf_ops/takeover.h"
#include "tf_ops/xla_marks.h"

namespace samebits_tf {
namespace {

// TensorFlow sets a graph up on the thread that first runs it.
thread_local uint64_t graphs_seen = 0;
thread_local uint64_t escapes = 0;

void NoteEscape(const tf::NodeDef& node, const std::string& what) {
  const int32_t op = FindServedOp(node.op());
  if (op >= 0) {
    ++escapes;
    samebits_audit_escape(op, node.name().c_str(), (what + " it").c_str());
  } else if (IsWatched(node)) {
    ++escapes;
    samebits_audit_gap((what + " other ops that were to be watched").c_str());
  }
}

// Where that device has no kernel at all, the node belongs to a function that is placed later.
bool HasAnothersKernel(const tf::NodeDef& node, const std::string& device) {
  std::string kernel;
  return (FindServedOp(node.op()) >= 0 || IsWatched(node)) &&
         tf::FindKernelDef(tf::DeviceType(device), node, nullptr, &kernel).ok() &&
         kernel != kKernelClass &&
         !(device == tf::DEVICE_CPU && HasUnrankedKernel(node.op(), TypeOf(node)));
}

class KernelAccounting : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (options.graph == nullptr || options.flib_def == nullptr) {
      return tf::Status();
    }
    ++graphs_seen;
    NodeWalk compiled(options.flib_def, [](const tf::NodeDef& node) {
      if (FindServedOp(node.op()) >= 0) {
        Count(FindOp(node.op()), kCompiledByXla);
      }
      NoteEscape(node, "XLA compiled");
      return true;
    });
    std::map<std::string, NodeWalk> by_device;
    for (const tf::Node* owner : (*options.graph)->op_nodes()) {
      tf::DeviceNameUtils::ParsedName place;
      tf::DeviceNameUtils::ParseFullName(owner->assigned_device_name(), &place);
      const auto visit = [&, device = place.type](const tf::NodeDef& node) {
        if (node.op() == "_XlaCompile" || node.op() == "XlaLaunch" ||
            CallsCompiledFunction(node, *options.flib_def)) {
          compiled.FromNode(node);
          return false;
        }
        if (samebits_audit_is_on() != 0 && HasAnothersKernel(node, device)) {
          NoteEscape(node, "the " + device + "'s own kernel ran");
        }
        return true;
      };
      by_device.emplace(place.type, NodeWalk(options.flib_def, visit))
          .first->second.FromNode(owner->def());
    }
    return tf::Status();
  }
};

// A node of the chosen ops, and the node that a fused kernel would be named after: itself or a
// user.
struct Fusable {
  int32_t op;
  std::string node;
  std::string first_input;
  std::string former_op;  // of the one that gives the name

  bool operator<(const Fusable& other) const {
    return std::tie(node, first_input, former_op) <
           std::tie(other.node, other.first_input, other.former_op);
  }
};
auto& fusables = *new std::map<std::string, std::set<Fusable>>;
auto& fusables_mutex = *new std::mutex;

// TensorFlow's fused ops are internal, as no op of a program's is.
bool IsInternal(const tf::Node& node) { return node.type_string()[0] == '_'; }

class BeforeFusion : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (samebits_audit_is_on() == 0 || options.graph == nullptr) {
      return tf::Status();
    }
    const std::lock_guard<std::mutex> lock(fusables_mutex);  // NOLINT(modernize-use-scoped-lock)
    for (const tf::Node* node : (*options.graph)->op_nodes()) {
      const int32_t op = FindServedOp(node->type_string());
      const tf::Node* input = nullptr;
      if (op < 0 || !node->input_node(0, &input).ok()) {
        continue;
      }
      fusables[node->name()].insert({op, node->name(), input->name(), node->type_string()});
      for (const tf::Node* user : node->out_nodes()) {
        if (!IsInternal(*user)) {
          fusables[user->name()].insert({op, node->name(), input->name(), user->type_string()});
        }
      }
    }
    return tf::Status();
  }
};

bool HasTakenIn(const tf::Node& fused, const Fusable& one) {
  std::set<std::string> inputs;
  for (const tf::Node* input : fused.in_nodes()) {
    inputs.insert(input->name());
  }
  // oneDNN's version of a user, such as _MklNativeConv2D, does only what that user did.
  const bool is_renamed = fused.type_string().find(one.former_op) != std::string::npos &&
                          fused.type_string().find("Fused") == std::string::npos;
  return fused.name() == one.node ||
         (inputs.count(one.first_input) != 0 && inputs.count(one.node) == 0 && !is_renamed);
}

class AfterFusion : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (samebits_audit_is_on() == 0 || options.partition_graphs == nullptr) {
      return tf::Status();
    }
    const std::lock_guard<std::mutex> lock(fusables_mutex);  // NOLINT(modernize-use-scoped-lock)
    for (const auto& partition : *options.partition_graphs) {
      for (const tf::Node* node : partition.second->op_nodes()) {
        const auto found = fusables.find(node->name());
        if (!IsInternal(*node) || node->IsArg() || node->IsRetval() || found == fusables.end()) {
          continue;
        }
        for (const Fusable& one : found->second) {
          if (HasTakenIn(*node, one)) {
            ++escapes;
            const std::string reason = "TensorFlow fused it into " + node->type_string();
            samebits_audit_escape(one.op, one.node.c_str(), reason.c_str());
          }
        }
      }
    }
    return tf::Status();
  }
};

// XLA's own passes end at phase 60 of this group.
const tf::optimization_registration::OptimizationPassRegistration kKernelAccounting(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 1000, std::make_unique<KernelAccounting>(),
    "SamebitsKernelAccounting");

const tf::optimization_registration::OptimizationPassRegistration kBeforeFusion(
    tf::OptimizationPassRegistry::POST_PLACEMENT, 1000, std::make_unique<BeforeFusion>(),
    "SamebitsBeforeFusion");

const tf::optimization_registration::OptimizationPassRegistration kAfterFusion(
    tf::OptimizationPassRegistry::POST_PARTITIONING, 1000, std::make_unique<AfterFusion>(),
    "SamebitsAfterFusion");

}  // namespace
}  // namespace samebits_tf

// These two count for the calling thread.
extern "C" SAMEBITS_API uint64_t samebits_tf_graphs_seen() { return samebits_tf::graphs_seen; }
extern "C" SAMEBITS_API uint64_t samebits_tf_escapes() { return samebits_tf::escapes; }
