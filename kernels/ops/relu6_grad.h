// Relu6Grad(g, f): g where 0 < f < 6. Elsewhere TensorFlow gives g * 0 and CANN gives +0.
#ifndef KERNELS_OPS_RELU6_GRAD_H_
#define KERNELS_OPS_RELU6_GRAD_H_

#include "kernels/ops/arithmetic.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Arithmetic<Relu6Grad, T, kSemantics> {
  using F = Format<T>;
  using Bits = typename F::Bits;
  static constexpr bool kFlush = kSemantics == Semantics::kTensorFlow && F::kTensorFlowFlushes;
  static constexpr Bits kLowest = kFlush ? F::kMinNormal : 1;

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

  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& g, Register<T>& f,
                                           Constants& constants, Reg::MaskReg& all) {
    // As unsigned bits, negative numbers and NaNs lie above 6.
    Reg::MaskReg positive;
    Reg::MaskReg passes;
    Reg::Compares<Bits, CMPMODE::GE>(positive, f, kLowest, all);
    Reg::Compares<Bits, CMPMODE::LT>(passes, f, F::kSix, positive);
    if constexpr (kSemantics == Semantics::kCann) {
      Reg::Select(z, g, constants.zero, passes);
    } else {
      Register<T> factor;
      if constexpr (kFlush) {
        // Times 0, a subnormal gradient becomes the signed zero that TensorFlow reads it as.
        Reg::MaskReg normal;
        Reg::And(factor, g, constants.exponent, all);
        Reg::Compares<Bits, CMPMODE::NE>(normal, factor, Bits{0}, passes);
        Reg::Select(factor, constants.one, constants.zero, normal);
      } else {
        Reg::Select(factor, constants.one, constants.zero, passes);
      }
      Multiply<T>(z, g, factor, all);
    }
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_RELU6_GRAD_H_
