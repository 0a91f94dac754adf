// The one function between the host code and what bisheng compiles.
#ifndef KERNELS_RUNTIME_NPU_LAUNCH_H_
#define KERNELS_RUNTIME_NPU_LAUNCH_H_

#include <cstdint>

#include "kernels/ops/op_spec.h"
#include "kernels/tiling/plan.h"

// Queues the kernel on an aclrtStream of the current context. x, y and z are device memory, and
// the plan is copied before this returns. False means that there is no such kernel. A launch itself
// has no result: ask aclrtGetLastError.
extern "C" __attribute__((visibility("default"))) bool samebits_launch(const samebits::KernelId* id,
                                                                       uint8_t* x, uint8_t* y,
                                                                       uint8_t* z,
                                                                       const samebits::Plan* plan,
                                                                       void* stream);

#endif  // KERNELS_RUNTIME_NPU_LAUNCH_H_
