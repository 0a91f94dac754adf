// The kernels, compiled for the host once for each build of the simulator.
#ifndef KERNELS_RUNTIME_HOST_KERNELS_H_
#define KERNELS_RUNTIME_HOST_KERNELS_H_

#include <cstdint>

#include "kernels/ops/op_list.h"
#include "kernels/tiling/plan.h"

namespace samebits {

// Runs on the current simulated core.
using HostKernel = void (*)(uint8_t* x, uint8_t* y, uint8_t* z, const Plan& plan);
using KernelFinder = HostKernel(KernelId id);

// Each returns null if there is no such kernel. The last two exist on x86-64 only.
namespace observed {
KernelFinder FindKernel;
}
namespace portable {
KernelFinder FindKernel;
}
namespace avx2 {
KernelFinder FindKernel;
}
namespace avx512 {
KernelFinder FindKernel;
}

}  // namespace samebits

#endif  // KERNELS_RUNTIME_HOST_KERNELS_H_
