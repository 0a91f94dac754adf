// DivNoNan(x, y): +0 where y is zero, else x / y. CANN's Div flushes as TensorFlow does, so the
// rule sets differ only at a subnormal y: TensorFlow gives +0, and CANN divides by zero.
#ifndef KERNELS_OPS_DIV_NO_NAN_H_
#define KERNELS_OPS_DIV_NO_NAN_H_

#include "kernels/ops/arithmetic.h"
#include "kernels/ops/quotient.h"

namespace samebits::on_core {

template <typename T, Semantics kSemantics>
struct Arithmetic<DivNoNan, T, kSemantics> {
  using F = Format<T>;
  using Bits = typename F::Bits;
  static constexpr int32_t kReadAsZero = F::kTensorFlowFlushes ? F::kFractionMask : 0;

  struct Constants {
    Register<T> magnitude;
    Register<T> sign;
    Register<T> one;
    Register<T> infinity;
    Register<T> least;  // the least positive number, for float16
    typename Quotient<T>::Constants quotient;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.magnitude, F::kMagnitude);
    Reg::Duplicate(constants.sign, F::kSign);
    Reg::Duplicate(constants.one, F::kOne);
    Reg::Duplicate(constants.infinity, F::kExponent);
    Reg::Duplicate(constants.least, Bits{1});
    Quotient<T>::Prepare(constants.quotient);
  }

  // The result is size * factor. The size is 0 for a zero x or an infinite y, and the factor is
  // infinite in the opposite cases and else 1. So Mul makes the NaN of 0 / 0 and of inf / inf.
  // The factor also carries the sign.
  __simd_callee__ inline static void Apply(Register<T>& z, Register<T>& x, Register<T>& y,
                                           Constants& constants, Reg::MaskReg& all) {
    Register<T> y_size;
    Register<T> size;
    Register<T> factor;
    Register<T> sign;
    Reg::MaskReg y_counts;
    Reg::MaskReg holds;
    Reg::And(y_size, y, constants.magnitude, all);
    CompareSize<T, CMPMODE::GT, kReadAsZero>(y_counts, y_size, all);
    CompareSize<T, CMPMODE::LT, F::kExponent>(holds, y_size, all);
    if constexpr (F::kTensorFlowFlushes) {
      Register<T> x_size;
      Reg::And(x_size, x, constants.magnitude, all);
      Quotient<T>::Divide(size, x_size, y_size, constants.quotient, holds, all);
      CompareSize<T, CMPMODE::LT, F::kExponent>(holds, x_size, all);
      if constexpr (kSemantics == Semantics::kCann) {
        Reg::Select(factor, constants.one, constants.infinity, y_counts);
        Reg::Select(factor, factor, x_size, holds);
        CompareSize<T, CMPMODE::GT, 0>(y_counts, y_size, all);
      } else {
        Reg::Select(factor, constants.one, x_size, holds);
      }
      Reg::Xor(sign, x, y, all);
      Reg::And(sign, sign, constants.sign, all);
    } else {
      // float16 has a shorter way. Multiplied twice by the least number, a finite x becomes a zero
      // of its sign, while infinity and NaN stay. Adding the bits of 1 turns that zero into 1.
      Quotient<T>::Divide(size, x, y, constants.quotient, holds, all);
      Multiply<T>(factor, x, constants.least, all);
      Multiply<T>(factor, factor, constants.least, all);
      Reg::Or(factor, factor, constants.one, all);
      Reg::And(sign, y, constants.sign, all);
    }
    Reg::Xor(factor, factor, sign, all);
    CompareSize<T, CMPMODE::GT, F::kExponent>(holds, y_size, all);
    Reg::Select(size, y_size, size, holds);
    Multiply<T>(z, size, factor, y_counts);
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_DIV_NO_NAN_H_
