// The correctly rounded quotient of two magnitudes, from a Div that may be off by one in its last
// place. We ask for the Div that reads and writes subnormals as zero.
#ifndef KERNELS_OPS_QUOTIENT_H_
#define KERNELS_OPS_QUOTIENT_H_

#include "kernels/ops/arithmetic.h"

namespace samebits::on_core {

using Words = Reg::RegTensor<uint32_t>;
using Integers = Reg::RegTensor<int32_t>;
using Floats = Reg::RegTensor<float>;

__simd_callee__ inline void DivideFlushing(Floats& q, Floats& a, Floats& b, Reg::MaskReg& mask) {
  static constexpr Reg::DivSpecificMode kMode{Reg::MaskMergeMode::ZEROING, false,
                                              AscendC::DivAlgo::PRECISION_1ULP_FTZ_TRUE};
  Reg::Div<float, &kMode>(q, a, b, mask);
}

// Divide sets size = x_size / y_size in the lanes that are `wanted`, and 0 elsewhere. If x is
// infinite or NaN, or y is read as zero, the size may be any magnitude but 0.
template <typename T>
struct Quotient;

// Divides the significands, where nothing can overflow, corrects that quotient, and puts the
// exponent back.
template <>
struct Quotient<float> {
  using F = Format<float>;
  static constexpr int32_t kLeastNormal = int32_t{F::kMinNormal} - int32_t{F::kOne};
  static constexpr int32_t kLeastInfinite = F::kExponent - F::kOne;

  struct Constants {
    Words sign;
    Words magnitude;
    Words fraction;
    Words one;
    Words last_place;  // of a number in [1, 2)
    Words infinity;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.sign, F::kSign);
    Reg::Duplicate(constants.magnitude, F::kMagnitude);
    Reg::Duplicate(constants.fraction, F::kFractionMask);
    Reg::Duplicate(constants.one, F::kOne);
    Reg::Duplicate(constants.last_place, F::kOne - 23 * F::kMinNormal);
    Reg::Duplicate(constants.infinity, F::kExponent);
  }

  // q = a / b, for b in [1, 2) and a in [b, 2b). That is never a tie, and rounds into [1, 2).
  // The remainder a - q * b is fused, and so exact where it matters. If it reaches b times half a
  // last place, q moves one place its way. It overwrites a.
  __simd_callee__ inline static void DivideSignificands(Words& q, Words& a, Words& b,
                                                        Constants& constants, Reg::MaskReg& all) {
    Words minus_b;
    Words allowed;
    Words step;
    Reg::MaskReg is_off;
    DivideFlushing((Floats&)q, (Floats&)a, (Floats&)b, all);
    Reg::Or(minus_b, b, constants.sign, all);
    Reg::MulAddDst((Floats&)a, (Floats&)q, (Floats&)minus_b, all);
    Reg::Muls((Floats&)allowed, (Floats&)b, 0x1p-24F, all);
    Reg::And(step, a, constants.sign, all);
    Reg::And(a, a, constants.magnitude, all);
    Reg::Compare<int32_t, CMPMODE::GE>(is_off, (Integers&)a, (Integers&)allowed, all);
    Reg::Or(step, step, constants.last_place, is_off);
    Reg::Add((Floats&)q, (Floats&)q, (Floats&)step, all);
  }

  __simd_callee__ inline static void Divide(Words& size, Words& x_size, Words& y_size,
                                            Constants& constants, Reg::MaskReg& wanted,
                                            Reg::MaskReg& all) {
    Words difference;
    Words low;
    Words a;
    Words b;
    // Subtracting the bits subtracts the exponents, and borrows from them just where x has the
    // smaller significand. That gives the exponent of the result.
    Reg::Sub((Integers&)difference, (Integers&)x_size, (Integers&)y_size, all);
    Reg::And(low, difference, constants.fraction, all);
    Reg::And(b, y_size, constants.fraction, all);
    Reg::Or(b, b, constants.one, all);
    Reg::Add(a, b, low, all);  // x's significand, doubled where it borrowed
    DivideSignificands(size, a, b, constants, all);

    Reg::MaskReg x_counts;
    Reg::MaskReg kept;
    Reg::MaskReg finite;
    CompareSize<float, CMPMODE::GT, F::kFractionMask>(x_counts, x_size, wanted);
    CompareSize<float, CMPMODE::GT, kLeastNormal - 1>(kept, difference, x_counts);
    CompareSize<float, CMPMODE::LT, kLeastInfinite>(finite, difference, all);
    Reg::Xor(difference, difference, low, all);
    Reg::Add((Integers&)size, (Integers&)size, (Integers&)difference, kept);
    Reg::Select(size, size, constants.infinity, finite);
  }
};

// The 16-bit types are divided as floats, the even lanes and then the odd ones.
constexpr Reg::CastTrait kToEvenLanes{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT,
                                      Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::CAST_RINT};
constexpr Reg::CastTrait kToOddLanes{Reg::RegLayout::ONE, Reg::SatMode::NO_SAT,
                                     Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::CAST_RINT};

// Rounds two registers of floats into one of T, with 0 in the lanes that are not wanted.
template <typename T>
__simd_callee__ inline void RoundAndJoin(Register<T>& joined, Words& even, Words& odd,
                                         Reg::MaskReg& wanted, Reg::MaskReg& all) {
  Reg::RegTensor<T> even_lanes;
  Reg::RegTensor<T> odd_lanes;
  Reg::Cast<T, float, kToEvenLanes>(even_lanes, (Floats&)even, all);
  Reg::Cast<T, float, kToOddLanes>(odd_lanes, (Floats&)odd, all);
  Reg::Or(joined, (Register<T>&)even_lanes, (Register<T>&)odd_lanes, wanted);
}

// A quotient of 8-bit numbers is over a hundred of float's last places from a tie, so it needs no
// correction.
template <>
struct Quotient<bfloat16_t> {
  using Lanes = Register<bfloat16_t>;

  struct Constants {
    Words odd_lane;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.odd_lane, 0xFFFF0000U);
  }

  // The dividend grows by a few last places, or a Div that is one too low would flush a quotient
  // that is exactly the least normal number.
  __simd_callee__ inline static void DivideInPlace(Words& dividend, Words& divisor,
                                                   Reg::MaskReg& all) {
    constexpr float kGrowth = 1.0F + 0x1p-20F;
    Reg::Muls((Floats&)dividend, (Floats&)dividend, kGrowth, all);
    DivideFlushing((Floats&)dividend, (Floats&)dividend, (Floats&)divisor, all);
  }

  __simd_callee__ inline static void Divide(Lanes& size, Lanes& x_size, Lanes& y_size,
                                            Constants& constants, Reg::MaskReg& wanted,
                                            Reg::MaskReg& all) {
    Words even;
    Words odd;
    Words divisor;
    Reg::ShiftLefts(even, (Words&)x_size, int16_t{16}, all);
    Reg::ShiftLefts(divisor, (Words&)y_size, int16_t{16}, all);
    DivideInPlace(even, divisor, all);
    Reg::And(odd, (Words&)x_size, constants.odd_lane, all);
    Reg::And(divisor, (Words&)y_size, constants.odd_lane, all);
    DivideInPlace(odd, divisor, all);
    RoundAndJoin<bfloat16_t>(size, even, odd, wanted, all);
  }
};

// Every float16 number and quotient is an ordinary float. This one ignores the signs of its inputs.
template <>
struct Quotient<half> {
  using Lanes = Register<half>;
  static constexpr int16_t kExtraBits = 13;  // of float's fraction

  struct Constants {
    Words field;  // where a float has the bits of a float16 magnitude
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.field, uint32_t{Format<half>::kMagnitude} << kExtraBits);
  }

  // By hand, because the vendor does not document how Cast reads a subnormal.
  template <bool kOdd>
  __simd_callee__ inline static void Widen(Words& wide, Lanes& sizes, Constants& constants,
                                           Reg::MaskReg& all) {
    if constexpr (kOdd) {
      Reg::ShiftRights(wide, (Words&)sizes, int16_t{16 - kExtraBits}, all);
    } else {
      Reg::ShiftLefts(wide, (Words&)sizes, kExtraBits, all);
    }
    Reg::And(wide, wide, constants.field, all);
    Reg::Muls((Floats&)wide, (Floats&)wide, 0x1p112F, all);
  }

  // A quotient that is normal in float16 lies over two of float's last places from a tie, so it
  // rounds rightly as it is. A subnormal one can be exactly a tie, which Div may miss. Subtracting
  // kSnap and adding it again rounds a small quotient to a multiple of 2^-36, which restores the
  // tie, and takes no quotient across one.
  template <bool kOdd>
  __simd_callee__ inline static void DivideHalfOfThem(Words& q, Lanes& x_size, Lanes& y_size,
                                                      Constants& constants, Reg::MaskReg& all) {
    constexpr float kSnap = 0x1p-12F - 0x1p-36F;
    constexpr float kMinusSnap = -kSnap;
    Words divisor;
    Widen<kOdd>(q, x_size, constants, all);
    Widen<kOdd>(divisor, y_size, constants, all);
    DivideFlushing((Floats&)q, (Floats&)q, (Floats&)divisor, all);
    Reg::Adds((Floats&)q, (Floats&)q, kMinusSnap, all);
    Reg::Adds((Floats&)q, (Floats&)q, kSnap, all);
  }

  __simd_callee__ inline static void Divide(Lanes& size, Lanes& x_size, Lanes& y_size,
                                            Constants& constants, Reg::MaskReg& wanted,
                                            Reg::MaskReg& all) {
    Words even;
    Words odd;
    DivideHalfOfThem<false>(even, x_size, y_size, constants, all);
    DivideHalfOfThem<true>(odd, x_size, y_size, constants, all);
    RoundAndJoin<half>(size, even, odd, wanted, all);
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_QUOTIENT_H_
