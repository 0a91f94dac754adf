// Counts the nodes of our ops that end up inside an XLA cluster, where no registered kernel runs.
// Automatic clustering shows nowhere but in a graph pass.
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

class XlaWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (options.graph == nullptr || options.flib_def == nullptr) {
      return tf::Status();
    }
    NodeWalk walk(options.flib_def, [](const tf::NodeDef& node) {
      const int32_t op = FindServedOp(node.op());
      if (op >= 0) {
        Count(op, kCompiledByXla);
        samebits_audit_escape(op, node.name().c_str(), "XLA");
      }
      return true;
    });
    for (const tf::Node* node : (*options.graph)->op_nodes()) {
      if (node->type_string() == "_XlaCompile" || node->type_string() == "XlaLaunch") {
        if (const tf::AttrValue* function = node->attrs().Find("function")) {
          walk.FromFunction(function->func().name());
        }
      }
    }
    return tf::Status();
  }
};

// XLA's own passes end at phase 60 of this group.
const tf::optimization_registration::OptimizationPassRegistration kRegistration(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 1000,
    std::unique_ptr<tf::GraphOptimizationPass>(new XlaWatch), "SamebitsXlaWatch");

}  // namespace
}  // namespace samebits_tf
