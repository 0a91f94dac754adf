// What the stand-in for bisheng turns `<<<...>>>` into.
#ifndef INTEGRATION_ROUTES_DIRECT_STAND_IN_LAUNCH_H_
#define INTEGRATION_ROUTES_DIRECT_STAND_IN_LAUNCH_H_

#include <cstdint>
#include <vector>

#include "integration/routes/direct/stand_in/controls.h"
#include "kernels/sim/core.h"
#include "kernels/tiling/plan.h"

namespace stand_in {

// How far each kind of plan reaches into the unified buffer, but for any index tables.
inline uint32_t UbBytes(const samebits::FlatPlan& plan) {
  return 3 * samebits::kSlots * plan.tile_lines * samebits::kLineBytes;
}
inline uint32_t UbBytes(const samebits::BroadcastPlan& plan) { return plan.tables_address; }

template <typename Part>
auto Configure(void (*entry)(uint8_t*, uint8_t*, uint8_t*, Part), uint32_t cores,
               uint32_t dynamic_ub, void* stream) {
  return [=](uint8_t* x, uint8_t* y, uint8_t* z, const Part& plan) {
    Enqueue(cores, dynamic_ub, stream, {x, y, z}, UbBytes(plan),
            [=](const std::vector<uint8_t*>& tensors) {
              const auto kernel = [&] { entry(tensors[0], tensors[1], tensors[2], plan); };
              samebits::sim::RunCores({cores, 256 << 10, kernel}, 0, cores);
            });
  };
}

}  // namespace stand_in

#endif  // INTEGRATION_ROUTES_DIRECT_STAND_IN_LAUNCH_H_
