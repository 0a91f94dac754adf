// What the parser plugin does with a TensorFlow node.
#ifndef KERNELS_CANN_PARSING_H_
#define KERNELS_CANN_PARSING_H_

#include <optional>
#include <string>
#include <vector>

#include "kernels/ops/op_spec.h"

namespace samebits::cann {

// The launcher sets this variable, and marks its witness nodes with this attribute.
constexpr char kSemanticsVariable[] = "SAMEBITS_SEMANTICS";
constexpr char kWitnessMark[] = "_samebits_witness";

struct TfNode {
  std::string name;
  std::optional<DType> dtype;            // empty for a type that no op of ours has
  std::optional<std::string> semantics;  // only our own ops carry it
};

// The TensorFlow types that the plugin claims for this op of the list. GE never shows it any other
// node, so an op that was not chosen keeps CANN's own mapping, and with that its fusions.
std::vector<std::string> ClaimedTypes(uint32_t op);

// The rule set for our kernel, or nothing if the node must go to CANN's built-in op.
// Also adds the node to the launcher's log.
// Throws std::invalid_argument if there is no such rule set.
std::optional<Semantics> ParseNode(const OpSpec& spec, const TfNode& node);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_PARSING_H_
