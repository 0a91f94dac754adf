#include "kernels/cann/parsing.h"

#include <cstdlib>
#include <fstream>

#include "kernels/cann/choices.h"
#include "kernels/cann/node.h"
#include "kernels/ops/op_list.h"

namespace samebits::cann {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// One write for each line, so that threads and ranks can share the file.
void Log(const char* place, const OpSpec& spec, const std::string& name) {
  const std::string path = Variable(kNodeLogVariable);
  if (!path.empty()) {
    std::ofstream(path, std::ios::app) << std::string(place) + ' ' + spec.name + ' ' + name + '\n';
  }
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
  const std::string mode = Variable(kLoweringModeVariable);
  if (!kFollowsPrecision && node.dtype == DType::kFloat32 && !mode.empty()) {
    Log("kept", spec, mode + ' ' + node.name);
  }
  return semantics;
}

}  // namespace samebits::cann
