#include "tf_ops/nan_watch.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/framework/op.h"
#include "tf_ops/xla_marks.h"

namespace samebits_tf {
namespace {

constexpr char kNanWatch[] = "_SamebitsNanWatch";

template <typename T>
bool HasNan(const tf::Tensor& tensor) {
  const T* const values = tensor.flat<T>().data();
  return std::any_of(values, values + tensor.NumElements(),
                     [](T value) { return std::isnan(static_cast<float>(value)); });
}

class NanWatch : public tf::OpKernel {
 public:
  using tf::OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor& tensor = context->input(0);
    const auto has_nan = tensor.dtype() == tf::DT_FLOAT    ? HasNan<float>
                         : tensor.dtype() == tf::DT_DOUBLE ? HasNan<double>
                         : tensor.dtype() == tf::DT_HALF   ? HasNan<Eigen::half>
                                                           : HasNan<tf::bfloat16>;
    if (samebits_audit_is_on() != 0 && !IsFinite(tensor) && has_nan(tensor)) {
      samebits_audit_escape(SAMEBITS_NO_OP, name().c_str(),
                            "it is NaN without XLA, and may not be under XLA");
    }
  }
};

__attribute__((constructor)) void RegisterNanWatch() {
  tf::OpRegistry::Global()->Register([](tf::OpRegistrationData* registration) {
    return tf::OpDefBuilder(kNanWatch)
        .Input("x: T")
        .Attr("T: {float, double, half, bfloat16}")
        .SetIsStateful()
        .SetShapeFn([](auto* /*context*/) { return tf::Status(); })
        .Finalize(registration);
  });
  std::set<std::string> devices = OtherDevicesOf("Relu6Grad");
  devices.insert(tf::DEVICE_CPU);
  for (const std::string& device : devices) {
    const tf::kernel_factory::OpKernelRegistrar registrar(
        tf::KernelDefBuilder(kNanWatch).Device(device.c_str()).HostMemory("x").Build(),
        kKernelClass,
        [](tf::OpKernelConstruction* context) -> tf::OpKernel* { return new NanWatch(context); });
  }
}

tf::NodeDef NanWatchOf(const std::string& tensor, tf::DataType type, const std::string& name) {
  tf::NodeDef node;
  node.set_name(name);
  node.set_op(kNanWatch);
  node.add_input(tensor);
  tf::AddNodeAttr("T", type, &node);
  return node;
}

using Definitions = std::map<std::string, const tf::NodeDef*>;  // by name

// XLA turns a product with a boolean, however that was reshaped, into a selection.
bool IsMaskedProduct(const tf::NodeDef& node, const Definitions& definitions) {
  const auto source_of = [&](const std::string& input) {
    const auto found = definitions.find(input.substr(0, input.find(':')));
    return found == definitions.end() ? nullptr : found->second;
  };
  static const auto& moves = *new std::set<std::string>{
      "Cast", "Identity",  "Reshape", "ExpandDims",   "Squeeze",     "BroadcastTo",
      "Tile", "Transpose", "Slice",   "StridedSlice", "StopGradient"};
  for (int input = 0; node.op() == "Mul" && input < 2; ++input) {
    const tf::NodeDef* factor = source_of(node.input(input));
    for (; factor != nullptr && moves.count(factor->op()) != 0;
         factor = source_of(factor->input(0))) {
      if (IsMask(*factor)) {
        return true;
      }
    }
  }
  return false;
}

bool Updates(const tf::OpDef& op) {
  return op.output_arg_size() == 0 && op.input_arg_size() > 1 &&
         op.input_arg(0).type() == tf::DT_RESOURCE;
}

}  // namespace

bool IsMask(const tf::NodeDef& node) {
  return node.op() == "Cast" && node.attr().at("SrcT").type() == tf::DT_BOOL;
}

tf::Status WatchForNans(tf::Graph& graph, const std::vector<tf::Node*>& cluster) {
  const std::set<const tf::Node*> inside(cluster.begin(), cluster.end());
  Definitions definitions;
  for (const tf::Node* node : cluster) {
    definitions[node->name()] = &node->def();
  }
  for (tf::Node* node : cluster) {
    std::set<int> results;
    if (IsMaskedProduct(node->def(), definitions)) {
      results.insert(0);
    }
    for (const tf::Edge* edge : node->out_edges()) {
      if (!edge->IsControlEdge() &&
          (inside.count(edge->dst()) == 0 || Updates(edge->dst()->op_def()))) {
        results.insert(edge->src_output());
      }
    }
    for (const int index : results) {
      if (samebits_audit_is_on() != 0 && tf::DataTypeIsFloating(node->output_type(index))) {
        const std::string name = node->name() + "/result_" + std::to_string(index);
        tf::Status status;
        tf::Node* const watch =
            graph.AddNode(NanWatchOf(node->name(), node->output_type(index), name), &status);
        TF_RETURN_IF_ERROR(status);
        watch->set_assigned_device_name(node->assigned_device_name());
        graph.AddEdge(node, index, watch, 0);
        graph.AddControlEdge(watch, graph.sink_node());
      }
    }
  }
  return tf::Status();
}

void WatchForNans(tf::FunctionDef& function, const tf::FunctionLibraryDefinition& library) {
  std::vector<tf::NodeDef> watches;
  const auto watch = [&](const std::string& tensor, tf::DataType type, const std::string& name) {
    if (samebits_audit_is_on() != 0 && tf::DataTypeIsFloating(type)) {
      watches.push_back(NanWatchOf(tensor, type, name));
    }
  };
  // A tape has a function return all that its gradient needs too, such as a NaN that is masked
  // later.
  const bool asked = (HasMark(function, kMustCompile) || HasMark(function, kCompile)) &&
                     function.signature().name().rfind("__forward_", 0) != 0;
  Definitions definitions;
  for (const tf::NodeDef& node : function.node_def()) {
    definitions[node.name()] = &node;
  }
  for (int index = 0; asked && index < function.signature().output_arg_size(); ++index) {
    const tf::OpDef::ArgDef& result = function.signature().output_arg(index);
    watch(function.ret().at(result.name()), result.type(),
          "compiled_result_" + std::to_string(index));
  }
  for (const tf::NodeDef& node : function.node_def()) {
    if (IsMaskedProduct(node, definitions)) {
      watch(node.name() + ":z:0", TypeOf(node), node.name() + "/result_0");
    }
    const tf::OpDef* op = nullptr;
    tf::DataTypeVector inputs;
    tf::DataTypeVector outputs;
    if (library.LookUpOpDef(node.op(), &op).ok() && Updates(*op) &&
        tf::InOutTypesForNode(node, *op, &inputs, &outputs).ok()) {
      for (int index = 1; index < static_cast<int>(inputs.size()); ++index) {
        watch(node.input(index), inputs[index], node.name() + "/update_" + std::to_string(index));
      }
    }
  }
  for (const tf::NodeDef& node : watches) {
    *function.add_node_def() = node;
    function.mutable_signature()->add_control_output(node.name());
    (*function.mutable_control_ret())[node.name()] = node.name();
    function.mutable_signature()->set_is_stateful(true);
  }
}

}  // namespace samebits_tf
