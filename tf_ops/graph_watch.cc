// Tells an audit which nodes the program's graphs hold, before Grappler fuses or rewrites any.
#include <string>

#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

// Integer nodes, as in the arithmetic of shapes, have no rounding and no NaN to differ in.
bool ComputesInFloats(const tf::NodeDef& node) { return tf::DataTypeIsFloating(TypeOf(node)); }

bool IsFloat32Convolution(const tf::NodeDef& node) {
  const bool convolves =
      node.op().rfind("Conv", 0) == 0 || node.op().rfind("DepthwiseConv", 0) == 0;
  return convolves && TypeOf(node) == tf::DT_FLOAT;
}

bool IsFloat32MatMul(const tf::NodeDef& node) {
  const bool multiplies = node.op().find("MatMul") != std::string::npos || node.op() == "Einsum";
  return multiplies && TypeOf(node) == tf::DT_FLOAT;
}

class GraphWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (samebits_audit_is_on() == 0 || options.graph == nullptr) {
      return tf::Status();
    }
    NodeWalk walk(options.flib_def, [](const tf::NodeDef& node) {
      if (ComputesInFloats(node)) {
        samebits_audit_node_type(node.op().c_str());
      }
      if (IsFloat32Convolution(node)) {
        samebits_audit_node_type("float32 convolution");
      }
      if (IsFloat32MatMul(node)) {
        samebits_audit_node_type("float32 MatMul");
      }
      const bool is_internal = node.op()[0] == '_';  // such as a function's _Arg
      const int32_t op = FindServedOp(node.op());
      if (op >= 0) {
        samebits_audit_expect(op, node.name().c_str());
      } else if (!is_internal) {
        samebits_audit_other_node((node.name() + ' ' + node.op()).c_str());
      }
      return true;
    });
    for (const tf::Node* node : (*options.graph)->op_nodes()) {
      walk.FromNode(node->def());
    }
    return tf::Status();
  }
};

const tf::optimization_registration::OptimizationPassRegistration kGraphWatch(
    tf::OptimizationPassRegistry::PRE_PLACEMENT, 0,
    std::unique_ptr<tf::GraphOptimizationPass>(new GraphWatch), "SamebitsGraphWatch");

}  // namespace
}  // namespace samebits_tf
