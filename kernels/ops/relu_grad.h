// ReluGrad(g, f): g * 1 where f > 0, and else g * 0, but XLA selects between g and +0. A NaN
// feature passes g only under CANN.
#ifndef KERNELS_OPS_RELU_GRAD_H_
#define KERNELS_OPS_RELU_GRAD_H_

#include "kernels/ops/gate.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Arithmetic<ReluGrad, T, kSemantics> : Gate<T, kSemantics> {
  using G = Gate<T, kSemantics>;
  using F = Format<T>;

  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& g, Register<T>& f,
                                           typename G::Constants& constants, Reg::MaskReg& all) {
    // As signed bits, the order is: -0 down to -infinity, NaNs, +0 up to infinity, and more NaNs.
    Reg::MaskReg above;
    Reg::MaskReg passes;
    if constexpr (kSemantics == Semantics::kCann) {
      CompareSize<T, CMPMODE::GT, -int32_t{F::kMinNormal}>(above, f, all);
      CompareSize<T, CMPMODE::NE, 0>(passes, f, above);
    } else {
      CompareSize<T, CMPMODE::GT, G::kLowest - 1>(above, f, all);
      CompareSize<T, CMPMODE::LT, F::kExponent + 1>(passes, f, above);
    }
    if constexpr (kSemantics == Semantics::kXla) {
      Reg::Select(z, g, constants.zero, passes);
    } else {
      G::Pass(z, g, passes, constants, all);
    }
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_RELU_GRAD_H_
