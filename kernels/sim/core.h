// One simulated vector core at a time on the calling thread, with its unified buffer.
#ifndef KERNELS_SIM_CORE_H_
#define KERNELS_SIM_CORE_H_

#include <cstdint>
#include <functional>

#include "kernels/sim/events.h"

namespace samebits::sim {

class Forwarding;

struct Core {
  uint32_t index;
  uint32_t count;
  uint8_t* ub;
  uint64_t ub_bytes;
  bool saturates;  // CTRL bit 48 is 0

  Forwarding* forwarding;  // fast builds only, and then only if the launch asks for it
  Observer* observer;
  bool has_data;
  uint8_t* uninitialized;  // observed runs only: set for each bit of ub that holds no data
};

inline thread_local Core current_core{};

struct Launch {
  uint32_t cores;
  uint64_t ub_bytes;
  std::function<void()> kernel;
  uint64_t tiling_bytes = 0;  // that the kernel must fetch before it starts
};

// Runs cores [begin, end) of the launch, with the host's floating-point flags at their defaults:
// TensorFlow's threads flush subnormals and the 950 does not. A kernel compiled with
// SAMEBITS_SIM_OBSERVED needs an observer.
void RunCores(const Launch& launch, uint32_t begin, uint32_t end, Observer* observer = nullptr);

// Carry out a transfer of the current core, checking nothing.
void Move(const Transfer& transfer);
void Move(const NdTransfer& transfer);

// Calls visit(global byte offset, local byte offset) for each element.
void ForEachElement(const NdTransfer& transfer,
                    const std::function<void(uint64_t, uint64_t)>& visit);

}  // namespace samebits::sim

#endif  // KERNELS_SIM_CORE_H_
