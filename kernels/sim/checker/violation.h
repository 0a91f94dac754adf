// What the checker throws. docs/internals/simulator.md lists the rules.
#ifndef KERNELS_SIM_CHECKER_VIOLATION_H_
#define KERNELS_SIM_CHECKER_VIOLATION_H_

#include <stdexcept>
#include <string>

#include "kernels/sim/core.h"

namespace samebits::sim {

// The path from "kernels/" on, wherever the source was when it was compiled.
inline std::string ToString(Site site) {
  const std::string file = site.file;
  const size_t root = file.rfind("kernels/");
  return file.substr(root == std::string::npos ? 0 : root) + ":" + std::to_string(site.line);
}

inline std::string ToString(Span span, uint64_t origin = 0) {
  return "[" + std::to_string(static_cast<int64_t>(span.begin - origin)) + ", " +
         std::to_string(static_cast<int64_t>(span.end - origin)) + ")";
}

class Violation : public std::runtime_error {
 public:
  Violation(const std::string& rule, Site site, const std::string& detail,
            uint32_t core = current_core.index)
      : std::runtime_error("sim-checked: " + rule + " on core " + std::to_string(core) + " at " +
                           ToString(site) + ": " + detail) {}
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_CHECKER_VIOLATION_H_
