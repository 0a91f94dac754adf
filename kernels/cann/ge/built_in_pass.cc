// A graph pass that gives a node of a type that we lack, such as float64, back to CANN's own op.
//
// The parser cannot do this: its hook for replacing nodes fails on a graph with two of them. The
// pass is a library of its own, so that the parser plugin still loads on a CANN without passes.
// Only CANN can compile this file.
#if __has_include("ge/fusion/pass/pattern_fusion_pass.h")

#include <stdexcept>
#include <string>
#include <vector>

#include "ge/fusion/pass/pattern_fusion_pass.h"
#include "graph/attr_value.h"
#include "graph/operator_factory.h"
#include "kernels/cann/ge/boundary.h"
#include "kernels/cann/node.h"

namespace samebits::cann {
namespace {

void CopyAttributes(const ge::GNode& from, ge::GNode& to) {
  std::vector<ge::AscendString> names;
  Must(from.GetAttr(kTfAttributesMark, names));
  for (const ge::AscendString& name : names) {
    ge::AttrValue value;
    Must(from.GetAttr(name, value));
    Must(to.SetAttr(name, value));
  }
}

void MoveEdges(ge::Graph& graph, ge::GNode& from, ge::GNode& to) {
  ge::TensorDesc tensor;
  for (int32_t input = 0; input < static_cast<int32_t>(kInputs); ++input) {
    Must(from.GetInputDesc(input, tensor));
    Must(to.UpdateInputDesc(input, tensor));
    const auto [source, port] = from.GetInDataNodesAndPortIndexs(input);
    Must(graph.AddDataEdge(Required(source.get(), "input"), port, to, input));
  }
  Must(from.GetOutputDesc(0, tensor));
  Must(to.UpdateOutputDesc(0, tensor));
  for (const auto& [user, port] : from.GetOutDataNodesAndPortIndexs(0)) {
    Must(graph.RemoveEdge(from, 0, *user, port));
    Must(graph.AddDataEdge(to, 0, *user, port));
  }
  for (const ge::GNodePtr& earlier : from.GetInControlNodes()) {
    Must(graph.AddControlEdge(*earlier, to));
  }
  for (const ge::GNodePtr& later : from.GetOutControlNodes()) {
    Must(graph.AddControlEdge(to, *later));
  }
}

void Replace(ge::Graph& graph, ge::GNode& ours, const char* name, const char* type) {
  if (!ge::OperatorFactory::IsExistOp(type)) {
    throw std::runtime_error("Neither samebits nor CANN has it for this type. Cast to float32.");
  }
  ge::GNode built_in = graph.AddNodeByOp(ge::OperatorFactory::CreateOperator(name, type));
  CopyAttributes(ours, built_in);
  MoveEdges(graph, ours, built_in);
  Must(graph.RemoveNode(ours));
}

// GE runs it on the graph and on each subgraph. Users know it by the name of this class, which
// RequireOwnType spells out too.
class SamebitsToBuiltIn : public ge::fusion::FusionBasePass {
 public:
  ge::Status Run(ge::GraphPtr& graph, ge::CustomPassContext& /*context*/) override {
    for (ge::GNode& node : graph->GetDirectNode()) {
      if (!node.HasAttr(kBuiltInMark)) {
        continue;
      }
      ge::AscendString name;
      ge::AscendString type;
      const auto work = [&] {
        Must(node.GetAttr(kBuiltInMark, type));
        Replace(*graph, node, name.GetString(), type.GetString());
      };
      node.GetName(name);
      if (!Succeeds("the change to CANN's own op", name.GetString(), work)) {
        return ge::FAILED;
      }
    }
    return ge::SUCCESS;
  }
};

// REGISTER_CUSTOM_PASS would stop without a word once GE has been restarted.
REG_FUSION_PASS(SamebitsToBuiltIn).Stage(ge::CustomPassStage::kBeforeInferShape);

}  // namespace
}  // namespace samebits::cann

#endif
