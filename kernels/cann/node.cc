#include "kernels/cann/node.h"

#include <stdexcept>

namespace samebits::cann {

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
