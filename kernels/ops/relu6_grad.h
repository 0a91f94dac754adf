// Relu6Grad(g, f): g where 0 < f < 6. Elsewhere TensorFlow gives g * 0 and the others give +0.
#ifndef KERNELS_OPS_RELU6_GRAD_H_
#define KERNELS_OPS_RELU6_GRAD_H_

#include "kernels/ops/gate.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Arithmetic<Relu6Grad, T, kSemantics> : Gate<T, kSemantics> {
  using G = Gate<T, kSemantics>;
  using F = Format<T>;

  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& g, Register<T>& f,
                                           typename G::Constants& constants, Reg::MaskReg& all) {
    // As signed bits, negative numbers lie below 0, and NaNs there or above 6.
    Reg::MaskReg positive;
    Reg::MaskReg passes;
    CompareSize<T, CMPMODE::GT, G::kLowest - 1>(positive, f, all);
    CompareSize<T, CMPMODE::LT, F::kSix>(passes, f, positive);
    if constexpr (kSemantics != Semantics::kTensorFlow) {
      Reg::Select(z, g, constants.zero, passes);
    } else {
      G::Pass(z, g, passes, constants, all);
    }
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_RELU6_GRAD_H_
