#include "tf_ops/unported.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/algorithm.h"
#include "tensorflow/core/graph/graph.h"
#include "tensorflow/core/graph/node_builder.h"
#include "tf_ops/kernel.h"
#include "tf_ops/node_walk.h"

namespace samebits_tf {
namespace {

// What to keep on the host, beyond what always stays there. As in variables.py.
enum class Keep : uint8_t { kNothing, kVariables, kEverything };

// Python sets these for the next graph that its thread builds.
thread_local Judge judge = nullptr;
thread_local Keep keep = Keep::kNothing;

bool BelongsOnHost(const tf::Node& node) {
  if (node.IsVariable() || node.type_string() == "VarHandleOp") {
    // The NPU sets a variable's memory aside once, so there it could not change its shape.
    const tf::PartialTensorShape shape(node.attrs().Find("shape")->shape());
    return keep == Keep::kVariables || !shape.IsFullyDefined();
  }
  // The NPU would keep a second copy of a table or a queue, and unlike a variable's, that copy
  // cannot be brought up to date. Whatever outlives a run has a shared_name.
  const bool has_state = node.attrs().Find("shared_name") != nullptr;
  // The adapter would take a Saver's file names to the NPU in place of its variables. Constants may
  // go, because otherwise the message of each assertion would cut the graph in two.
  const tf::DataTypeVector& types = node.output_types();
  const bool makes_text = std::count(types.begin(), types.end(), tf::DT_STRING) != 0;
  return has_state || (makes_text && !node.IsConstant());
}

// Leaves the graphs of all other Sessions as they are.
class UnportedPass : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) final {
    return judge != nullptr && options.graph != nullptr ? Change(options) : tf::Status();
  }

 private:
  virtual tf::Status Change(const tf::GraphOptimizationPassOptions& options) = 0;
};

class KeepOnHost : public UnportedPass {
  tf::Status Change(const tf::GraphOptimizationPassOptions& options) override {
    for (tf::Node* node : (*options.graph)->op_nodes()) {
      if (keep == Keep::kEverything) {
        node->AddAttr(kWholeRunMark, true);
      }
      if (keep == Keep::kEverything || BelongsOnHost(*node)) {
        node->AddAttr(kHostMark, true);
      }
    }
    return tf::Status();
  }
};

// An op may get a variable's handle through an Identity or, in TensorFlow 1's cond, a Switch. The
// graph engine would give it a copy of the variable, and so lose a write, such as batch
// normalization's. So the op takes the handle itself, and only waits for the node in between.
class PassHandlesDirectly : public UnportedPass {
  tf::Status Change(const tf::GraphOptimizationPassOptions& options) override {
    tf::Graph& graph = **options.graph;
    std::vector<tf::Node*> in_order;  // so that an outer cond comes before those inside it
    tf::GetReversePostOrder(graph, &in_order);
    for (tf::Node* node : in_order) {
      tf::Node* source = nullptr;
      if ((node->IsSwitch() || node->IsIdentity()) && node->input_node(0, &source).ok() &&
          source->type_string() == "VarHandleOp") {
        TF_RETURN_IF_ERROR(PassAround(graph, node, source));
      }
    }
    return tf::Status();
  }

  static tf::Status PassAround(tf::Graph& graph, tf::Node* between, tf::Node* handle) {
    const std::vector<const tf::Edge*> edges(between->out_edges().begin(),
                                             between->out_edges().end());
    for (const tf::Edge* edge : edges) {
      tf::Node* taker = edge->dst();
      if (edge->IsControlEdge() || taker->IsMerge()) {
        continue;
      }
      tf::Node* gate = nullptr;
      TF_RETURN_IF_ERROR(tf::NodeBuilder(graph.NewName(between->name()), "Identity")
                             .Input(between, edge->src_output())
                             .Finalize(&graph, &gate));
      gate->set_assigned_device_name(between->assigned_device_name());
      TF_RETURN_IF_ERROR(graph.UpdateEdge(handle, 0, taker, edge->dst_input()));
      graph.AddControlEdge(gate, taker);
    }
    return tf::Status();
  }
};

// After a change of shape the adapter asks for a graph of dynamic shapes, in which the graph engine
// refuses TensorFlow 1's cond and while_loop. With this option it compiles for the new shapes.
class KeepOldControlFlowStatic : public UnportedPass {
  tf::Status Change(const tf::GraphOptimizationPassOptions& options) override {
    for (tf::Node* node : (*options.graph)->op_nodes()) {
      if (node->type_string() == "GeOp" && HasSwitch(*node, options)) {
        node->ClearAttr("_jit_compile");
        node->AddAttr("_jit_compile", "1");
      }
    }
    return tf::Status();
  }

  static bool HasSwitch(const tf::Node& owner, const tf::GraphOptimizationPassOptions& options) {
    bool found = false;
    NodeWalk(options.flib_def, [&](const tf::NodeDef& node) {
      found = found || node.op() == "Switch" || node.op() == "RefSwitch";
      return !found;
    }).FromNode(owner.def());
    return found;
  }
};

template <typename Pass>
tf::optimization_registration::OptimizationPassRegistration Register(int phase, const char* name) {
  return {tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, phase, std::make_unique<Pass>(),
          name};
}

// The adapter splits a graph at phase 3.
const auto kHandles = Register<PassHandlesDirectly>(-1, "SamebitsPassHandlesDirectly");
const auto kOnHost = Register<KeepOnHost>(0, "SamebitsKeepOnHost");
const auto kStatic = Register<KeepOldControlFlowStatic>(1000, "SamebitsKeepOldControlFlowStatic");

}  // namespace

Judge TakeJudge() { return std::exchange(judge, nullptr); }

}  // namespace samebits_tf

// A null judge ends the watch.
extern "C" SAMEBITS_API void samebits_tf_watch_next_graph(samebits_tf::Judge judge, int32_t keep) {
  samebits_tf::judge = judge;
  samebits_tf::keep = static_cast<samebits_tf::Keep>(keep);
}
