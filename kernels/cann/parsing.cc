#include "kernels/cann/parsing.h"

#include <cstdlib>

#include "kernels/cann/choices.h"
#include "kernels/cann/node.h"
#include "kernels/cann/node_log.h"
#include "kernels/ops/op_list.h"

namespace samebits::cann {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

std::vector<std::string> ClaimedTypes(uint32_t op) {
  const OpSpec& spec = Ops::kSpecs[op];
  if ((kChosenOps >> op & 1U) == 0) {
    return {OwnType(spec)};
  }
  return {spec.name, OwnType(spec)};
}

std::optional<Semantics> ParseNode(const OpSpec& spec, const TfNode& node) {
  if (!node.dtype || !HasType(spec, *node.dtype)) {
    Log("builtin", spec, node.name);
    return std::nullopt;
  }
  const std::string name = node.semantics.value_or(Variable(kSemanticsVariable));
  const Semantics semantics = name.empty() ? Semantics::kTensorFlow : SemanticsNamed(name);
  Log("ours", spec, node.name);
  Log("rules", spec, kSemanticsNames[static_cast<uint32_t>(semantics)]);
  return semantics;
}

}  // namespace samebits::cann
