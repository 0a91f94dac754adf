// Where TensorFlow's CPU reads a factor as zero, or flushes the product. It flushes what is below
// the smallest normal number after rounding to 24 bits with an unbounded exponent. The IEEE product
// cannot tell, because it rounds some of those up to the smallest normal number.
#ifndef KERNELS_OPS_UNDERFLOW_H_
#define KERNELS_OPS_UNDERFLOW_H_

#include "kernels/ops/arithmetic.h"

namespace samebits::on_core {

// Test sets `y_counts` where y is neither zero nor subnormal. There, it sets `kept` where x is
// neither and the product is not flushed, which includes every infinity and NaN.
template <typename T>
struct Underflow {
  struct Constants {};
};

template <>
struct Underflow<float> {
  using F = Format<float>;
  using Lanes = Register<float>;

  struct Constants {
    Lanes magnitude;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.magnitude, F::kMagnitude);
  }

  __simd_callee__ inline static void Test(Reg::MaskReg& kept, Reg::MaskReg& y_counts, Lanes& x,
                                          Lanes& y, Constants& constants, Reg::MaskReg& all) {
    Lanes x_size;
    Lanes y_size;
    Lanes twice;
    Reg::MaskReg x_counts;
    Reg::And(x_size, x, constants.magnitude, all);
    Reg::And(y_size, y, constants.magnitude, all);
    CompareSize<float, CMPMODE::GT, F::kFractionMask>(x_counts, x_size, all);
    CompareSize<float, CMPMODE::GT, F::kFractionMask>(y_counts, y_size, all);
    // Twice the product is normal at the boundary, so there it rounds to all 24 bits.
    Reg::Muls((Reg::RegTensor<float>&)twice, (Reg::RegTensor<float>&)x_size, 2.0F, all);
    Multiply<float>(twice, twice, y_size, all);
    Reg::Compares<uint32_t, CMPMODE::GE>(kept, twice, 2 * F::kMinNormal, x_counts);
  }
};

// The product has 16 bits, so the exact one decides. It is normal if the exponent fields add up to
// 128, or to 127 where the significands multiply to 2 or more.
template <>
struct Underflow<bfloat16_t> {
  using F = Format<bfloat16_t>;
  using Lanes = Register<bfloat16_t>;

  struct Constants {
    Lanes exponent;
    Lanes fraction;
    Lanes hidden_bit;
    Lanes sum_127;
    Lanes sum_128;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.exponent, F::kExponent);
    Reg::Duplicate(constants.fraction, F::kFractionMask);
    Reg::Duplicate(constants.hidden_bit, F::kMinNormal);
    Reg::Duplicate(constants.sum_127, static_cast<uint16_t>(127 * F::kMinNormal));
    Reg::Duplicate(constants.sum_128, static_cast<uint16_t>(128 * F::kMinNormal));
  }

  __simd_callee__ inline static void Test(Reg::MaskReg& kept, Reg::MaskReg& y_counts, Lanes& x,
                                          Lanes& y, Constants& constants, Reg::MaskReg& all) {
    Lanes a;
    Lanes b;
    Lanes needed;
    Reg::MaskReg carries;
    Reg::MaskReg x_counts;
    Reg::And(a, x, constants.fraction, all);
    Reg::And(b, y, constants.fraction, all);
    Reg::Or(a, a, constants.hidden_bit, all);
    Reg::Or(b, b, constants.hidden_bit, all);
    Reg::Mul(a, a, b, all);
    Reg::Compares<uint16_t, CMPMODE::GE>(carries, a, static_cast<uint16_t>(0x8000), all);
    Reg::Select(needed, constants.sum_127, constants.sum_128, carries);

    Reg::And(a, x, constants.exponent, all);
    Reg::And(b, y, constants.exponent, all);
    Reg::Compares<uint16_t, CMPMODE::NE>(x_counts, a, static_cast<uint16_t>(0), all);
    Reg::Compares<uint16_t, CMPMODE::NE>(y_counts, b, static_cast<uint16_t>(0), all);
    Reg::Add(a, a, b, all);
    Reg::Compare<uint16_t, CMPMODE::GE>(kept, a, needed, x_counts);
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_UNDERFLOW_H_
