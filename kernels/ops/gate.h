// What the gradients of the rectifiers share: the gradient times 1 or times 0.
#ifndef KERNELS_OPS_GATE_H_
#define KERNELS_OPS_GATE_H_

#include "kernels/ops/arithmetic.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Gate {
  using F = Format<T>;
  using Bits = typename F::Bits;
  // The least feature that counts as positive.
  static constexpr Bits kLowest = kFlushes<T, kSemantics> ? F::kMinNormal : 1;

  struct Constants {
    Register<T> zero;
    Register<T> one;
    Register<T> exponent;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.zero, Bits{0});
    Reg::Duplicate(constants.one, F::kOne);
    Reg::Duplicate(constants.exponent, F::kExponent);
  }

  __simd_callee__ inline static void Pass(Register<T>& z, Register<T>& g, Reg::MaskReg& passes,
                                          Constants& constants, Reg::MaskReg& all) {
    Register<T> factor;
    if constexpr (kFlushes<T, kSemantics>) {
      // Times 0, a subnormal gradient becomes the signed zero that TensorFlow reads it as.
      Reg::MaskReg normal;
      Reg::And(factor, g, constants.exponent, all);
      CompareSize<T, CMPMODE::GT, 0>(normal, factor, passes);
      Reg::Select(factor, constants.one, constants.zero, normal);
    } else {
      Reg::Select(factor, constants.one, constants.zero, passes);
    }
    Multiply<T>(z, g, factor, all);
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_GATE_H_
