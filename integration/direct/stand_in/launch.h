// What the stand-in for bisheng turns `<<<...>>>` into.
#ifndef INTEGRATION_DIRECT_STAND_IN_LAUNCH_H_
#define INTEGRATION_DIRECT_STAND_IN_LAUNCH_H_

#include <cstdint>
#include <vector>

#include "integration/direct/stand_in/controls.h"
#include "kernels/sim/core.h"
#include "kernels/tiling/plan.h"

namespace stand_in {

using Entry = void (*)(uint8_t*, uint8_t*, uint8_t*, samebits::Plan);

inline auto Configure(Entry entry, uint32_t cores, uint32_t dynamic_ub, void* stream) {
  return [=](uint8_t* x, uint8_t* y, uint8_t* z, const samebits::Plan& plan) {
    Enqueue(cores, dynamic_ub, stream, {x, y, z}, plan.ub_bytes,
            [=](const std::vector<uint8_t*>& tensors) {
              const auto kernel = [&] { entry(tensors[0], tensors[1], tensors[2], plan); };
              samebits::sim::RunCores({cores, plan.ub_bytes, kernel}, 0, cores);
            });
  };
}

}  // namespace stand_in

#endif  // INTEGRATION_DIRECT_STAND_IN_LAUNCH_H_
