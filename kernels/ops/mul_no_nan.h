// MulNoNan(x, y): +0 where y is zero, else x * y.
#ifndef KERNELS_OPS_MUL_NO_NAN_H_
#define KERNELS_OPS_MUL_NO_NAN_H_

#include "kernels/ops/arithmetic.h"
#include "kernels/ops/underflow.h"

namespace samebits::aicore {

template <typename T, Semantics kSemantics>
struct Arithmetic<MulNoNan, T, kSemantics> {
  using F = Format<T>;
  using Bits = typename F::Bits;
  static constexpr bool kFlush = kSemantics == Semantics::kTensorFlow && F::kTensorFlowFlushes;

  struct Constants {
    Register<T> magnitude;
    UnderflowConstants<T> underflow;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.magnitude, F::kMagnitude);
    if constexpr (kFlush) {
      PrepareUnderflow<T>(constants.underflow);
    }
  }

  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& x, Register<T>& y,
                                           Constants& constants, Reg::MaskReg& all) {
    Register<T> y_size;
    Reg::MaskReg y_counts;
    Reg::And(y_size, y, constants.magnitude, all);
    if constexpr (kFlush) {
      // The 950 keeps subnormals. Where TensorFlow would flush x or the product, multiply by x's
      // sign alone: that gives the signed zero, or the NaN of 0 * inf.
      Register<T> x_size;
      Register<T> factor;
      Reg::MaskReg x_counts;
      Reg::MaskReg kept;
      Reg::And(x_size, x, constants.magnitude, all);
      Reg::Compares<Bits, CMPMODE::GE>(x_counts, x_size, F::kMinNormal, all);
      Reg::Compares<Bits, CMPMODE::GE>(y_counts, y_size, F::kMinNormal, all);
      ProductIsNotTiny<T>(kept, x_size, y_size, constants.underflow, x_counts, all);
      Reg::Xor(factor, x, x_size, all);
      Reg::Select(factor, x, factor, kept);
      Multiply<T>(z, factor, y, y_counts);
    } else {
      Reg::Compares<Bits, CMPMODE::NE>(y_counts, y_size, Bits{0}, all);
      Multiply<T>(z, x, y, y_counts);
    }
  }
};

}  // namespace samebits::aicore

#endif  // KERNELS_OPS_MUL_NO_NAN_H_
