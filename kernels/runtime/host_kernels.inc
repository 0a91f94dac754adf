// The body of each host_kernels_*.cc, which first picks a build of the simulator.
#include "kernels/runtime/host_kernels.h"

// One register of the 950 would fill half of AVX2's, and a kernel would spill them all to memory.
// So the fast builds step through a tile by one cache line. The checker keeps the real length.
#if !defined(SAMEBITS_SIM_OBSERVED)
#define SAMEBITS_SIM_REGISTER_BYTES 64
#endif

// The simulator may switch instruction sets here, so shared headers come first.
#include "kernel_operator.h"

// The same templates are compiled in every build; a namespace each keeps the linker from mixing
// them.
#define on_core SAMEBITS_SIM_TARGET

#include "kernels/device/elementwise.h"
#include "kernels/ops/dispatch.h"
#include "kernels/ops/ops.h"

namespace samebits::on_core {

struct KernelChoice {
  template <typename Op, typename T, Semantics kSemantics, uint32_t kPath>
  static void Run(uint8_t* x, uint8_t* y, uint8_t* z, const Plan& plan) {
    RunElementwise<Arithmetic<Op, T, kSemantics>, kPath>(x, y, z, PartFor<kPath>(plan));
  }
  template <typename Op, typename T, Semantics kSemantics, uint32_t kPath>
  void Visit() {
    kernel = Run<Op, T, kSemantics, kPath>;
  }
  HostKernel kernel = nullptr;
};

}  // namespace samebits::on_core

SAMEBITS_SIM_END

samebits::HostKernel samebits::on_core::FindKernel(KernelId id) {
  KernelChoice choice;
  return Dispatch(Ops{}, id, choice) ? choice.kernel : nullptr;
}
