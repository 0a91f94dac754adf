#include "kernels/cann/node_tiling.h"

#include <stdexcept>

#include "kernels/cann/node.h"
#include "kernels/cann/tiling_key.h"

namespace samebits::cann {

NodeTiling TileNode(const OpSpec& spec, const ShapedNode& node, const Chip& chip) {
  const auto& [x, y] = node.shapes;
  const std::optional<DType> dtype = node.dtypes[0];
  if (!dtype || dtype != node.dtypes[1] || !HasType(spec, *dtype)) {
    throw std::invalid_argument("Both inputs must have the same type, and one that " +
                                OwnType(spec) + " has. Cast them to float32.");
  }
  if (node.witness && (dtype != DType::kFloat32 || x != y)) {
    throw std::invalid_argument("A witness takes two float32 inputs of one shape.");
  }
  // MakePlan broadcasts any pair, so the op's own rule comes first.
  OutputShape(spec.shapes, x, y);
  const Work work{BytesOf(*dtype), spec.register_cycles[static_cast<uint32_t>(*dtype)]};
  const Plan plan = MakePlan(x, y, work, chip);
  const uint32_t kind = node.witness ? kWitnessKind : kFirstPathKind + plan.path;
  const Semantics named = SemanticsNamed(node.semantics);
  const Semantics rules = node.witness ? named : KernelRules(spec, named);
  return {kSemanticsCount * kind + static_cast<uint32_t>(rules), plan};
}

}  // namespace samebits::cann
