#include "kernels/cann/node.h"

#include <stdexcept>

namespace samebits::cann {

void RequireOwnType(const OpSpec& spec, std::optional<DType> dtype) {
  if (!dtype || !HasType(spec, *dtype)) {
    throw std::invalid_argument(
        OwnType(spec) + " lacks this node's type, and the graph pass that gives such a node to " +
        "CANN's own op did not run. If you switched passes off, as in a fusion_switch_file, " +
        "switch SamebitsToBuiltIn on. If not, CANN's log says why it could not load " +
        "libsamebits_passes.so. Or cast the inputs to float32.");
  }
}

Semantics SemanticsNamed(const std::string& name) {
  std::string names;
  for (uint32_t i = 0; i < kSemanticsCount; ++i) {
    if (name == kSemanticsNames[i]) {
      return static_cast<Semantics>(i);
    }
    names += std::string(i == 0 ? "" : ", ") + kSemanticsNames[i];
  }
  throw std::invalid_argument("There is no rule set '" + name + "'. Choose from: " + names + ".");
}

}  // namespace samebits::cann
