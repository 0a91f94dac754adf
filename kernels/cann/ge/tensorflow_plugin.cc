// Maps TensorFlow's ops, and our own, to our GE types when GE loads this library.
// Only CANN can compile this file.
#include <map>
#include <string>
#include <vector>

#include "graph/operator.h"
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

// built_in_pass.cc replaces the node. A pass cannot list a node's attributes, so the mark does.
void MarkForBuiltIn(const OpSpec& spec, const ge::Operator& source, ge::Operator& target) {
  std::map<ge::AscendString, ge::AscendString> attributes;
  source.GetAllAttrNamesAndTypes(attributes);
  std::vector<ge::AscendString> names;
  for (const auto& attribute : attributes) {
    names.push_back(attribute.first);
  }
  target.SetAttr(kBuiltInMark, spec.name);
  target.SetAttr(kTfAttributesMark, names);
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
    MarkForBuiltIn(spec, source, target);
    return;
  }
  bool witness = false;
  source.GetAttr(kWitnessMark, witness);
  target.SetAttr(kWitnessAttribute, witness);
  target.SetAttr(kSemanticsAttribute, kSemanticsNames[static_cast<uint32_t>(*semantics)]);
  if (witness || !kFollowsPrecision) {
    // GE's forced precision modes ignore the flag in the op's definition, but respect this
    // attribute.
    target.SetAttr("_keep_dtype", int64_t{1});
  }
}

template <typename Op>
domi::Status OnParse(const ge::Operator& source, ge::Operator& target) {
  const auto work = [&] { Parse(Op::kSpec, source, target); };
  return Succeeds("parsing", NameOf(source).c_str(), work) ? domi::SUCCESS : domi::FAILED;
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
      .ParseParamsByOperatorFn(OnParse<Op>);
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
