// The body of each host_kernels_*.cc, which first picks a build of the simulator.
#include "kernels/runtime/host_kernels.h"
// The simulator may switch instruction sets here, so shared headers come first.
#include "kernel_operator.h"

// The same templates are compiled in every build; a namespace each keeps the linker from mixing
// them.
#define on_core SAMEBITS_SIM_TARGET

#include "kernels/device/elementwise.h"
#include "kernels/ops/dispatch.h"
#include "kernels/ops/ops.h"

namespace samebits::on_core {

// The same arithmetic, compiled once and called for each register. Inlined and unrolled in every
// path, a long one would take several times as long to compile as all the rest, for no gain.
template <typename Inner>
struct OutOfLine {
  using Bits = typename Inner::Bits;
  using Lanes = Reg::RegTensor<Bits>;
  struct Constants {};

  static void Prepare(Constants& /*constants*/) {}

  __attribute__((noinline)) static void Apply(Lanes& z, Lanes& x, Lanes& y, Constants& /*none*/,
                                              Reg::MaskReg& /*all*/) {
    Reg::MaskReg all = Reg::CreateMask<Bits>();
    typename Inner::Constants constants;
    Inner::Prepare(constants);
    Lanes result;
    Inner::Apply(result, x, y, constants, all);
    z = result;
  }
};

constexpr float kLongArithmeticCycles = 12;

struct KernelChoice {
  template <typename Op, typename T, Semantics kSemantics, uint32_t kPath>
  static void Run(uint8_t* x, uint8_t* y, uint8_t* z, const Plan& plan) {
    using Inline = Arithmetic<Op, T, kSemantics>;
    constexpr bool kIsLong =
        !sim::kObserved && Op::kSpec.register_cycles[0] > kLongArithmeticCycles;
    RunElementwise<std::conditional_t<kIsLong, OutOfLine<Inline>, Inline>, kPath>(
        x, y, z, PartFor<kPath>(plan));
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
