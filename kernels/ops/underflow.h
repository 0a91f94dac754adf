// When TensorFlow's CPU flushes a product to zero: if it is below the smallest normal number after
// rounding to 24 bits with an unbounded exponent. The IEEE product cannot tell, because it rounds
// some of those up to the smallest normal number.
#ifndef KERNELS_OPS_UNDERFLOW_H_
#define KERNELS_OPS_UNDERFLOW_H_

#include <type_traits>

#include "kernels/ops/arithmetic.h"

namespace samebits::aicore {

template <typename T>
struct UnderflowConstants {
  Register<T> exponent;
  Register<T> hidden_bit;
  Register<T> fraction;
};

template <typename T>
__simd_callee__ inline void PrepareUnderflow(UnderflowConstants<T>& constants) {
  using F = Format<T>;
  if constexpr (std::is_same<T, bfloat16_t>::value) {
    Reg::Duplicate(constants.exponent, F::kExponent);
    Reg::Duplicate(constants.hidden_bit, F::kMinNormal);
    Reg::Duplicate(constants.fraction, static_cast<uint16_t>(F::kMinNormal - 1));
  }
}

// a and b are magnitudes. Among the lanes of `mask`, sets those where a * b is not flushed, which
// includes every infinity and NaN. The answer means nothing if a or b is zero or subnormal.
template <typename T>
__simd_callee__ inline void ProductIsNotTiny(Reg::MaskReg& result, Register<T>& a, Register<T>& b,
                                             UnderflowConstants<T>& constants, Reg::MaskReg& mask,
                                             Reg::MaskReg& all) {
  using F = Format<T>;
  if constexpr (std::is_same<T, float>::value) {
    // Twice the product is normal at the boundary, so there it rounds to all 24 bits.
    Register<T> twice;
    Reg::Muls((Reg::RegTensor<float>&)twice, (Reg::RegTensor<float>&)a, 2.0F, all);
    Multiply<T>(twice, twice, b, all);
    Reg::Compares<uint32_t, CMPMODE::GE>(result, twice, 2 * F::kMinNormal, mask);
  } else {
    static_assert(std::is_same<T, bfloat16_t>::value, "TensorFlow flushes float32 and bfloat16");
    // The product has 16 bits, so the exact one decides. Its exponent field is the sum of the two,
    // less 127, plus a carry if the significands multiply to 2 or more.
    Register<T> a_part;
    Register<T> b_part;
    Register<T> carry;
    Reg::And(a_part, a, constants.fraction, all);
    Reg::And(b_part, b, constants.fraction, all);
    Reg::Or(a_part, a_part, constants.hidden_bit, all);
    Reg::Or(b_part, b_part, constants.hidden_bit, all);
    Reg::Mul(carry, a_part, b_part, all);
    // Bit 15 lands on the exponent's lowest bit; what is below it cannot reach the threshold.
    Reg::ShiftRights(carry, carry, static_cast<int16_t>(8), all);
    Reg::And(a_part, a, constants.exponent, all);
    Reg::And(b_part, b, constants.exponent, all);
    Reg::Add(a_part, a_part, b_part, all);
    Reg::Add(a_part, a_part, carry, all);
    Reg::Compares<uint16_t, CMPMODE::GE>(result, a_part, static_cast<uint16_t>(128 * F::kMinNormal),
                                         mask);
  }
}

}  // namespace samebits::aicore

#endif  // KERNELS_OPS_UNDERFLOW_H_
