// Maps TensorFlow's ops, and our own, to our GE types when GE loads this library.
// Only CANN can compile this file.
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"
#include "graph/operator.h"
#include "graph/operator_factory.h"
#include "kernels/cann/choices.h"
#include "kernels/cann/ge/boundary.h"
#include "kernels/cann/node.h"
#include "kernels/cann/parsing.h"
#include "register/register.h"

namespace samebits::cann {
namespace {

// REGISTER_CUSTOM_OP names these without their namespace.
using domi::OpReceiver;
using domi::OpRegistrationData;

std::string Text(const ge::AscendString& text) {
  return text.GetString() == nullptr ? "" : text.GetString();
}

std::string NameOf(const ge::Operator& node) {
  ge::AscendString name;
  node.GetName(name);
  return Text(name);
}

void Parse(const OpSpec& spec, const ge::Operator& source, ge::Operator& target) {
  ge::DataType type = ge::DT_UNDEFINED;
  if (domi::AutoMappingByOpFn(source, target) != domi::SUCCESS ||
      source.GetAttr("T", type) != ge::GRAPH_SUCCESS) {
    throw std::runtime_error("The graph engine could not read its attributes.");
  }
  TfNode node{NameOf(source), FromGe(type), std::nullopt};
  ge::AscendString semantics_name;
  if (source.GetAttr(kSemanticsAttribute, semantics_name) == ge::GRAPH_SUCCESS) {
    node.semantics = Text(semantics_name);
  }
  const std::optional<Semantics> semantics = ParseNode(spec, node);
  if (!semantics) {
    // GE calls ExpandToBuiltIn only for nodes that have this attribute.
    target.SetAttr("original_type", spec.name);
    return;
  }
  bool witness = false;
  source.GetAttr(kWitnessMark, witness);
  target.SetAttr(kWitnessAttribute, witness);
  target.SetAttr(kSemanticsAttribute, kSemanticsNames[static_cast<uint32_t>(*semantics)]);
  if (witness || !kFollowsPrecision) {
    // The forced precision modes ignore the definition's flag, but not this.
    target.SetAttr("_keep_dtype", int64_t{1});
  }
}

// Replaces a node of a type that we lack with the one that it would be without samebits.
void ExpandToBuiltIn(const OpSpec& spec, const ge::Operator& node, ge::Graph& graph) {
  if (!ge::OperatorFactory::IsExistOp(spec.name)) {
    throw std::runtime_error("Neither samebits nor CANN has it for this type. Cast to float32.");
  }
  const std::string name = NameOf(node);
  ge::Operator built_in = ge::OperatorFactory::CreateOperator(name.c_str(), spec.name);
  std::vector<ge::Operator> inputs;
  for (uint32_t i = 0; i < kInputs; ++i) {
    const std::string input_name = name + "_input_" + std::to_string(i);
    inputs.push_back(ge::OperatorFactory::CreateOperator(input_name.c_str(), "Data"));
    inputs.back().SetAttr("index", int64_t{i});
    built_in.SetInput(i, inputs.back(), 0U);
    built_in.UpdateInputDesc(i, node.GetInputDesc(i));
  }
  built_in.UpdateOutputDesc(0U, node.GetOutputDesc(0U));
  ge::DataType type = ge::DT_UNDEFINED;
  node.GetAttr("T", type);
  built_in.SetAttr("T", type);
  const std::vector<std::pair<ge::Operator, std::vector<size_t>>> outputs{{built_in, {0}}};
  graph.SetInputs(inputs).SetOutputs(outputs);
}

template <typename Op>
domi::Status OnParse(const ge::Operator& source, ge::Operator& target) {
  const auto work = [&] { Parse(Op::kSpec, source, target); };
  return Succeeds("parsing", NameOf(source).c_str(), work) ? domi::SUCCESS : domi::FAILED;
}

template <typename Op>
domi::Status OnExpand(const ge::Operator& node, ge::Graph& graph) {
  const auto work = [&] { ExpandToBuiltIn(Op::kSpec, node, graph); };
  return Succeeds("parsing", NameOf(node).c_str(), work) ? domi::SUCCESS : domi::FAILED;
}

template <typename Op>
void Register(uint32_t index) {
  const std::string own_type = OwnType(Op::kSpec);
  std::vector<ge::AscendString> tf_types;
  for (const std::string& type : ClaimedTypes(index)) {
    tf_types.emplace_back(type.c_str());
  }
  REGISTER_CUSTOM_OP(own_type.c_str())
      .FrameworkType(domi::TENSORFLOW)
      .OriginOpType(tf_types)
      .ParseParamsByOperatorFn(OnParse<Op>)
      .ParseOpToGraphFn(OnExpand<Op>);
}

template <typename... Op>
bool RegisterAll(OpList<Op...> /*ops*/) {
  uint32_t index = 0;
  (Register<Op>(index++), ...);
  return true;
}

[[maybe_unused]] const bool kRegistered = RegisterAll(Ops{});

}  // namespace
}  // namespace samebits::cann
