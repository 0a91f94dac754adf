// Where our types and errors meet GE's. Only CANN can compile the files in this folder.
#ifndef KERNELS_CANN_GE_BOUNDARY_H_
#define KERNELS_CANN_GE_BOUNDARY_H_

#include <cstdio>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>

#include "graph/ge_error_codes.h"
#include "graph/types.h"
#include "kernels/ops/op_spec.h"

namespace samebits::cann {

// Indexed by DType.
constexpr ge::DataType kGeTypes[kDTypeCount] = {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16,
                                                ge::DT_INT32};

inline std::optional<DType> FromGe(ge::DataType type) {
  for (uint32_t i = 0; i < kDTypeCount; ++i) {
    if (kGeTypes[i] == type) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

template <typename T>
T& Required(T* pointer, const char* what) {
  if (pointer == nullptr) {
    throw std::runtime_error(std::string("The graph engine gave no ") + what + ".");
  }
  return *pointer;
}

inline void Must(ge::graphStatus status) {
  if (status != ge::GRAPH_SUCCESS) {
    throw std::runtime_error("The graph engine would not show or change its graph.");
  }
}

// Runs `work` and prints any error, because GE takes only a status, and its own log is a file that
// users seldom find.
template <typename Work>
bool Succeeds(const char* step, const char* node, const Work& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "samebits: %s of node %s failed: %s\n", step, node == nullptr ? "?" : node,
                 error.what());
    return false;
  }
}

}  // namespace samebits::cann

#endif  // KERNELS_CANN_GE_BOUNDARY_H_
