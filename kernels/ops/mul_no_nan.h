// MulNoNan(x, y): +0 where y is zero, else x * y.
#ifndef KERNELS_OPS_MUL_NO_NAN_H_
#define KERNELS_OPS_MUL_NO_NAN_H_

#include "kernels/ops/arithmetic.h"
#include "kernels/ops/underflow.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Arithmetic<MulNoNan, T, kSemantics> {
  using F = Format<T>;
  using Bits = typename F::Bits;
  static constexpr bool kFlush = kFlushes<T, kSemantics>;

  struct Constants {
    Register<T> mask;  // the sign if kFlush, or else all but the sign
    typename Underflow<T>::Constants underflow;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    if constexpr (kFlush) {
      Reg::Duplicate(constants.mask, F::kSign);
      Underflow<T>::Prepare(constants.underflow);
    } else {
      Reg::Duplicate(constants.mask, F::kMagnitude);
    }
  }

  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& x, Register<T>& y,
                                           Constants& constants, Reg::MaskReg& all) {
    Reg::MaskReg y_counts;
    if constexpr (kFlush) {
      // The 950 keeps subnormals. Where TensorFlow would flush x or the product, multiply by x's
      // sign alone: that gives the signed zero, or the NaN of 0 * inf.
      Register<T> factor;
      Reg::MaskReg kept;
      Underflow<T>::Test(kept, y_counts, x, y, constants.underflow, all);
      Reg::And(factor, x, constants.mask, all);
      Reg::Select(factor, x, factor, kept);
      Multiply<T>(z, factor, y, y_counts);
    } else {
      Register<T> y_size;
      Reg::And(y_size, y, constants.mask, all);
      Reg::Compares<Bits, CMPMODE::NE>(y_counts, y_size, Bits{0}, all);
      Multiply<T>(z, x, y, y_counts);
    }
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_MUL_NO_NAN_H_
