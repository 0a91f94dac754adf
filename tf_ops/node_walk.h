// Visits nodes and, once each, the functions that they call, however deep.
#ifndef TF_OPS_NODE_WALK_H_
#define TF_OPS_NODE_WALK_H_

#include <functional>
#include <set>
#include <string>
#include <utility>

#include "tensorflow/core/framework/function.h"
#include "tf_ops/kernel.h"

namespace samebits_tf {

class NodeWalk {
 public:
  // Returns whether to go on into the functions of the node.
  using Visitor = std::function<bool(const tf::NodeDef&)>;

  NodeWalk(const tf::FunctionLibraryDefinition* library, Visitor visit)
      : library_(library), visit_(std::move(visit)) {}

  void FromNode(const tf::NodeDef& node) {
    if (!visit_(node)) {
      return;
    }
    FromFunction(node.op());
    for (const auto& attribute : node.attr()) {
      FromFunction(attribute.second.func().name());
      for (const auto& branch : attribute.second.list().func()) {
        FromFunction(branch.name());
      }
    }
  }

  void FromFunction(const std::string& name) {
    const tf::FunctionDef* function = library_ == nullptr ? nullptr : library_->Find(name);
    if (function != nullptr && seen_.insert(name).second) {
      for (const tf::NodeDef& node : function->node_def()) {
        FromNode(node);
      }
    }
  }

 private:
  const tf::FunctionLibraryDefinition* library_;
  Visitor visit_;
  std::set<std::string> seen_;
};

}  // namespace samebits_tf

#endif  // TF_OPS_NODE_WALK_H_
