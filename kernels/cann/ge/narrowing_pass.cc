// A graph pass that removes the Casts which mixed precision has put round a node of ours, where
// that changes no bit. Only CANN can compile this file.
#if __has_include("ge/fusion/pass/pattern_fusion_pass.h")

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ge/fusion/pass/pattern_fusion_pass.h"
#include "kernels/cann/ge/boundary.h"
#include "kernels/cann/narrowing.h"
#include "kernels/cann/node.h"

namespace samebits::cann {
namespace {

constexpr int32_t kControlPort = -1;

std::string TypeOf(const ge::GNode& node) {
  ge::AscendString type;
  Must(node.GetType(type));
  return type.GetString();
}

ge::GNode& NodeAt(const std::pair<ge::GNodePtr, int32_t>& end) {
  return Required(end.first.get(), "neighbour");
}

// The type of the input or the output of a Cast that GE has added, which it names thus. Empty for
// any other node: a program's own Cast may truncate, or be its copy of a variable.
std::optional<DType> CastType(const ge::GNode& node, bool of_input) {
  ge::AscendString name;
  Must(node.GetName(name));
  if (TypeOf(node) != "Cast" || std::string(name.GetString()).rfind("trans_Cast_", 0) != 0) {
    return std::nullopt;
  }
  ge::TensorDesc tensor;
  Must(of_input ? node.GetInputDesc(0, tensor) : node.GetOutputDesc(0, tensor));
  return FromGe(tensor.GetDataType());
}

bool Reshapes(const ge::GNode& node) {
  const std::string type = TypeOf(node);
  return type == "Reshape" || type == "Squeeze" || type == "ExpandDims";
}

// Where a node's result goes: through Reshapes, to its other users.
struct WayOut {
  explicit WayOut(const ge::GNode& node) { Follow(node); }

  void Follow(const ge::GNode& node) {
    for (const auto& user : node.GetOutDataNodesAndPortIndexs(0)) {
      if (Reshapes(NodeAt(user))) {
        reshapes.push_back(NodeAt(user));
        Follow(NodeAt(user));
      } else {
        users.push_back(NodeAt(user));
      }
    }
  }

  std::vector<ge::GNode> reshapes;
  std::vector<ge::GNode> users;
};

// An input of a node, and then that of each Reshape before it which serves that node alone. GE
// puts its Cast before those.
std::vector<std::pair<ge::GNode, int32_t>> WayIn(const ge::GNode& node, int32_t input) {
  std::vector<std::pair<ge::GNode, int32_t>> way{{node, input}};
  while (true) {
    const ge::GNode source =
        NodeAt(way.back().first.GetInDataNodesAndPortIndexs(way.back().second));
    if (!Reshapes(source) || source.GetOutDataNodesAndPortIndexs(0).size() != 1) {
      return way;
    }
    way.emplace_back(source, 0);
  }
}

void SetTypes(ge::GNode& node, int32_t input, ge::DataType type) {
  ge::TensorDesc tensor;
  Must(node.GetInputDesc(input, tensor));
  tensor.SetDataType(type);
  Must(node.UpdateInputDesc(input, tensor));
  Must(node.GetOutputDesc(0, tensor));
  tensor.SetDataType(type);
  Must(node.UpdateOutputDesc(0, tensor));
}

// Has a node take a Cast's input in place of its result, after all that the Cast waits for. If that
// was the Cast's last user, whatever waited for the Cast waits for the same as it did instead.
// Returns whether it was.
bool GoRound(ge::Graph& graph, ge::GNode& cast, ge::GNode& user, int32_t input) {
  const auto source = cast.GetInDataNodesAndPortIndexs(0);
  Must(graph.RemoveEdge(cast, 0, user, input));
  Must(graph.AddDataEdge(NodeAt(source), source.second, user, input));
  const std::vector<ge::GNodePtr> awaited = cast.GetInControlNodes();
  for (const ge::GNodePtr& earlier : awaited) {
    Must(graph.AddControlEdge(*earlier, user));
  }
  if (!cast.GetOutDataNodesAndPortIndexs(0).empty()) {
    return false;
  }
  for (const ge::GNodePtr& later : cast.GetOutControlNodes()) {
    Must(graph.RemoveEdge(cast, kControlPort, *later, kControlPort));
    Must(graph.AddControlEdge(NodeAt(source), *later));
    for (const ge::GNodePtr& earlier : awaited) {
      Must(graph.AddControlEdge(*earlier, *later));
    }
  }
  return true;
}

void Bypass(ge::Graph& graph, ge::GNode& cast, ge::GNode& user, int32_t input) {
  if (GoRound(graph, cast, user, input)) {
    Must(graph.RemoveNode(cast));
  }
}

void NarrowInput(ge::Graph& graph, ge::GNode& node, int32_t input, ge::DataType type) {
  auto way = WayIn(node, input);
  auto& [first, port] = way.back();
  Bypass(graph, NodeAt(first.GetInDataNodesAndPortIndexs(port)), first, port);
  for (auto& [step, its_input] : way) {
    SetTypes(step, its_input, type);
  }
}

// An input of the result's shape whose Cast serves this node alone.
std::optional<int32_t> InputWithSpareCast(const ge::GNode& node, const ge::TensorDesc& result) {
  for (int32_t input = 0; input < static_cast<int32_t>(kInputs); ++input) {
    const ge::GNode before = NodeAt(node.GetInDataNodesAndPortIndexs(input));
    ge::TensorDesc tensor;
    Must(node.GetInputDesc(input, tensor));
    if (CastType(before, true) && before.GetOutDataNodesAndPortIndexs(0).size() == 1 &&
        tensor.GetShape().GetDims() == result.GetShape().GetDims()) {
      return input;
    }
  }
  return std::nullopt;
}

// Moves the Cast of that input behind the node, for the users that want float32.
void MoveCastBehind(ge::Graph& graph, ge::GNode& node, int32_t input, DType type) {
  ge::GNode cast = NodeAt(node.GetInDataNodesAndPortIndexs(input));
  const auto source = cast.GetInDataNodesAndPortIndexs(0);
  GoRound(graph, cast, node, input);
  Must(graph.RemoveEdge(NodeAt(source), source.second, cast, 0));
  SetTypes(node, input, kGeTypes[static_cast<uint32_t>(type)]);
  NarrowInput(graph, node, 1 - input, kGeTypes[static_cast<uint32_t>(type)]);
  for (const auto& user : node.GetOutDataNodesAndPortIndexs(0)) {
    if (CastType(NodeAt(user), false) == type) {
      for (const auto& next : NodeAt(user).GetOutDataNodesAndPortIndexs(0)) {
        Bypass(graph, NodeAt(user), NodeAt(next), next.second);
      }
    } else {
      Must(graph.RemoveEdge(node, 0, NodeAt(user), user.second));
      Must(graph.AddDataEdge(cast, 0, NodeAt(user), user.second));
    }
  }
  Must(graph.AddDataEdge(node, 0, cast, 0));
}

void DropCasts(ge::Graph& graph, ge::GNode& node, ge::DataType type) {
  for (int32_t input = 0; input < static_cast<int32_t>(kInputs); ++input) {
    NarrowInput(graph, node, input, type);
  }
  WayOut way(node);
  for (ge::GNode& reshape : way.reshapes) {
    SetTypes(reshape, 0, type);
  }
  for (ge::GNode& cast : way.users) {
    for (const auto& user : cast.GetOutDataNodesAndPortIndexs(0)) {
      Bypass(graph, cast, NodeAt(user), user.second);
    }
  }
}

void Narrow(ge::Graph& graph, ge::GNode& node, const OpSpec& spec, const char* name) {
  ge::TensorDesc result;
  Must(node.GetOutputDesc(0, result));
  if (result.GetDataType() != ge::DT_FLOAT) {
    return;
  }
  CastsRoundNode casts;
  for (int32_t input = 0; input < static_cast<int32_t>(kInputs); ++input) {
    const auto [first, port] = WayIn(node, input).back();
    casts.inputs.push_back(CastType(NodeAt(first.GetInDataNodesAndPortIndexs(port)), true));
  }
  const WayOut way(node);
  for (const ge::GNode& user : way.users) {
    casts.users.push_back(CastType(user, false));
  }
  const std::optional<int32_t> spare = InputWithSpareCast(node, result);
  casts.has_a_cast_to_spare = spare.has_value();
  const std::optional<DType> type = NarrowType(spec, name, casts);
  if (!type) {
    return;
  }
  if (std::all_of(casts.users.begin(), casts.users.end(), [&](auto one) { return one == type; })) {
    DropCasts(graph, node, kGeTypes[static_cast<uint32_t>(*type)]);
  } else if (spare) {
    MoveCastBehind(graph, node, *spare, *type);
  }
}

class SamebitsDropCasts : public ge::fusion::FusionBasePass {
 public:
  ge::Status Run(ge::GraphPtr& graph, ge::CustomPassContext& /*context*/) override {
    for (const OpSpec& spec : Ops::kSpecs) {
      for (ge::GNode& node : NodesOf(*graph, OwnType(spec))) {
        ge::AscendString name;
        node.GetName(name);
        const auto work = [&] { Narrow(*graph, node, spec, name.GetString()); };
        if (!Succeeds("the removal of Casts", name.GetString(), work)) {
          return ge::FAILED;
        }
      }
    }
    return ge::SUCCESS;
  }

 private:
  // Collected first, because the pass removes other nodes as it goes.
  static std::vector<ge::GNode> NodesOf(const ge::Graph& graph, const std::string& type) {
    std::vector<ge::GNode> found;
    for (const ge::GNode& node : graph.GetDirectNode()) {
      ge::AscendString own;
      if (node.GetType(own) == ge::GRAPH_SUCCESS && type == own.GetString()) {
        found.push_back(node);
      }
    }
    return found;
  }
};

// By this stage GE has chosen each node's type and added the Casts, but has chosen no kernel yet.
REG_FUSION_PASS(SamebitsDropCasts).Stage(ge::CustomPassStage::kAfterOriginGraphOptimize);

}  // namespace
}  // namespace samebits::cann

#endif
