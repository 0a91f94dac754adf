// Counts the nodes of our ops that XLA compiles, where no registered kernel runs. It sees each
// graph that is about to run, and so also functions that were loaded or imported.
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/graph/graph.h"
#include "tf_ops/kernel.h"
#include "tf_ops/node_walk.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

// As jit_compile=True marks a function, or a node that calls one.
template <typename Definition>
bool MustCompile(const Definition& definition) {
  const auto mark = definition.attr().find("_XlaMustCompile");
  return mark != definition.attr().end() && mark->second.b();
}

bool CallsXla(const tf::NodeDef& node, const tf::FunctionLibraryDefinition& library) {
  const auto callee = node.attr().find("f");
  const tf::FunctionDef* function =
      library.Find(callee == node.attr().end() ? node.op() : callee->second.func().name());
  const bool is_a_cluster = node.op() == "_XlaCompile" || node.op() == "XlaLaunch";
  return is_a_cluster || MustCompile(node) || (function != nullptr && MustCompile(*function));
}

class XlaWatch : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (options.graph == nullptr || options.flib_def == nullptr) {
      return tf::Status();
    }
    NodeWalk compiled(options.flib_def, [](const tf::NodeDef& node) {
      const int32_t op = FindServedOp(node.op());
      if (op >= 0) {
        Count(op, kCompiledByXla);
        samebits_audit_escape(op, node.name().c_str(), "XLA");
      }
      return true;
    });
    NodeWalk plain(options.flib_def, [&](const tf::NodeDef& node) {
      const bool calls_xla = CallsXla(node, *options.flib_def);
      if (calls_xla) {
        compiled.FromNode(node);
      }
      return !calls_xla;
    });
    for (const tf::Node* node : (*options.graph)->op_nodes()) {
      plain.FromNode(node->def());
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
