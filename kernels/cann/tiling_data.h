// What GE copies from the tiling function to the kernel, byte for byte.
#ifndef KERNELS_CANN_TILING_DATA_H_
#define KERNELS_CANN_TILING_DATA_H_

#include <cstdint>

#include "kernels/tiling/plan.h"

namespace samebits::cann {

struct TilingData {
  Plan plan;
  uint32_t semantics;  // a Semantics
  uint32_t witness;    // nonzero: write the build's signature instead of computing
};

}  // namespace samebits::cann

#endif  // KERNELS_CANN_TILING_DATA_H_
