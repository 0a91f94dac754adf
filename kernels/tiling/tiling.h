// The one tiling function: (shapes, work, chip) -> plan.
#ifndef KERNELS_TILING_TILING_H_
#define KERNELS_TILING_TILING_H_

#include <cstdint>

#include "kernels/tiling/plan.h"
#include "kernels/tiling/shapes.h"

namespace samebits {

struct Chip {
  uint32_t vector_cores;
  uint64_t ub_bytes;
  uint64_t l2_bytes;  // 0 if unknown, which switches cache hints off
};

// The 64-core Ascend 950. On a real chip, ask the platform instead.
constexpr Chip kAscend950{64, 253952, uint64_t{128} * 1024 * 1024};

struct Work {
  uint32_t element_bytes;  // 2 or 4
  double register_cycles;  // of the arithmetic on one register; it affects only the number of cores
};

// Plans x op y with broadcasting.
// Throws std::invalid_argument, naming the cause, if the shapes or the chip cannot work.
Plan MakePlan(const Shape& x, const Shape& y, Work work, const Chip& chip);

}  // namespace samebits

#endif  // KERNELS_TILING_TILING_H_
