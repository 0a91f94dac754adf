// The correctly rounded quotient of two magnitudes, from a Div that may be off by one in its last
// place. Div never sees a subnormal, and no result depends on what it makes of a special value.
#ifndef KERNELS_OPS_QUOTIENT_H_
#define KERNELS_OPS_QUOTIENT_H_

#include "kernels/ops/arithmetic.h"

namespace samebits::on_core {

using Words = Reg::RegTensor<uint32_t>;
using Integers = Reg::RegTensor<int32_t>;
using Floats = Reg::RegTensor<float>;

// Divide sets q = a / b, for b in [1, 2) and a in [b, 2b). That is never a tie, and rounds into
// [1, 2).
template <typename T>
struct Significands;

template <>
struct Significands<float> {
  using F = Format<float>;

  struct Constants {
    Words sign;
    Words magnitude;
    Words last_place;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.sign, F::kSign);
    Reg::Duplicate(constants.magnitude, F::kMagnitude);
    Reg::Duplicate(constants.last_place, 1U);
  }

  // The remainder a - q * b is fused, and so exact where it matters. If it reaches b times half a
  // last place, q moves one place its way. It overwrites a.
  __simd_callee__ inline static void Divide(Words& q, Words& a, Words& b, Constants& constants,
                                            Reg::MaskReg& all) {
    Words minus_b;
    Words allowed;
    Words step;
    Reg::MaskReg is_off;
    Reg::Div((Floats&)q, (Floats&)a, (Floats&)b, all);
    Reg::Or(minus_b, b, constants.sign, all);
    Reg::MulAddDst((Floats&)a, (Floats&)q, (Floats&)minus_b, all);
    Reg::Muls((Floats&)allowed, (Floats&)b, 0x1p-24F, all);
    Reg::ShiftRights((Integers&)step, (Integers&)a, int16_t{31}, all);
    Reg::And(a, a, constants.magnitude, all);
    Reg::Compare<int32_t, CMPMODE::GE>(is_off, (Integers&)a, (Integers&)allowed, all);
    Reg::Or(step, step, constants.last_place, is_off);
    Reg::Add((Integers&)q, (Integers&)q, (Integers&)step, all);
  }
};

// In float, the even lanes and then the odd ones. A quotient of 8-bit numbers is over a hundred of
// float's last places from a tie, so it needs no correction.
template <>
struct Significands<bfloat16_t> {
  using Lanes = Register<bfloat16_t>;

  struct Constants {
    Words odd_lane;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.odd_lane, 0xFFFF0000U);
  }

  __simd_callee__ inline static void Divide(Lanes& q, Lanes& a, Lanes& b, Constants& constants,
                                            Reg::MaskReg& all) {
    Words even;
    Words odd;
    Words divisor;
    Reg::ShiftLefts(even, (Words&)a, int16_t{16}, all);
    Reg::ShiftLefts(divisor, (Words&)b, int16_t{16}, all);
    Reg::Div((Floats&)even, (Floats&)even, (Floats&)divisor, all);
    Reg::Adds(even, even, 0x8000U, all);
    Reg::ShiftRights(even, even, int16_t{16}, all);
    Reg::And(odd, (Words&)a, constants.odd_lane, all);
    Reg::And(divisor, (Words&)b, constants.odd_lane, all);
    Reg::Div((Floats&)odd, (Floats&)odd, (Floats&)divisor, all);
    Reg::Adds(odd, odd, 0x8000U, all);
    Reg::And(odd, odd, constants.odd_lane, all);
    Reg::Or((Words&)q, even, odd, all);
  }
};

// Divide sets size = x_size / y_size where `wanted`, and 0 elsewhere. If either is no number that
// TensorFlow would divide by, the size is some magnitude, and not 0 for an infinite x or a tiny y.
//
// This is for the types that flush. Subtracting the bits subtracts the exponents, and borrows from
// them just where x has the smaller significand, which gives the exponent of the result.
template <typename T>
struct Quotient {
  using F = Format<T>;
  using Lanes = Register<T>;
  using SignedLanes = Reg::RegTensor<Signed<T>>;
  static constexpr int32_t kLeastNormal = int32_t{F::kMinNormal} - int32_t{F::kOne};
  static constexpr int32_t kLeastInfinite = F::kExponent - F::kOne;

  struct Constants {
    Lanes fraction;
    Lanes one;
    Lanes infinity;
    typename Significands<T>::Constants significands;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.fraction, F::kFractionMask);
    Reg::Duplicate(constants.one, F::kOne);
    Reg::Duplicate(constants.infinity, F::kExponent);
    Significands<T>::Prepare(constants.significands);
  }

  __simd_callee__ inline static void Divide(Lanes& size, Lanes& x_size, Lanes& y_size,
                                            Constants& constants, Reg::MaskReg& wanted,
                                            Reg::MaskReg& all) {
    Lanes difference;
    Lanes low;
    Lanes a;
    Lanes b;
    Reg::MaskReg kept;
    Reg::MaskReg finite;
    Reg::Sub((SignedLanes&)difference, (SignedLanes&)x_size, (SignedLanes&)y_size, all);
    Reg::And(low, difference, constants.fraction, all);
    Reg::And(b, y_size, constants.fraction, all);
    Reg::Or(b, b, constants.one, all);
    Reg::Add(a, b, low, all);  // x's significand, doubled where it borrowed
    Significands<T>::Divide(size, a, b, constants.significands, all);

    CompareSize<T, CMPMODE::GT, kLeastNormal - 1>(kept, difference, wanted);
    CompareSize<T, CMPMODE::LT, kLeastInfinite>(finite, difference, all);
    Reg::Xor(difference, difference, low, all);
    Reg::Add((SignedLanes&)size, (SignedLanes&)size, (SignedLanes&)difference, kept);
    Reg::Select(size, size, constants.infinity, finite);
  }
};

// Every float16 number and quotient is an ordinary float. They are converted by hand, because the
// vendor does not document what Cast does with a subnormal.
template <>
struct Quotient<half> {
  using F = Format<half>;
  using Lanes = Register<half>;
  static constexpr int16_t kExtraBits = 13;  // of float's fraction
  static constexpr int32_t kExtraBias = 112 << 23;

  struct Constants {
    Words field;  // where a float has the bits of a float16 magnitude
    Words fours;
    Words even_lane;
    Lanes infinity;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.field, uint32_t{F::kMagnitude} << kExtraBits);
    Reg::Duplicate(constants.fours, ~3U);
    Reg::Duplicate(constants.even_lane, 0xFFFFU);
    Reg::Duplicate(constants.infinity, F::kExponent);
  }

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

  // Into the low half of each word. A normal result is over two of float's last places from a tie.
  // A subnormal one is over four from it or else exactly on it, so a multiple of four restores it.
  template <bool kOdd>
  __simd_callee__ inline static void DivideHalfOfThem(Words& q, Lanes& x_size, Lanes& y_size,
                                                      Constants& constants, Reg::MaskReg& all) {
    Words divisor;
    Words subnormal;
    Reg::MaskReg is_subnormal;
    Widen<kOdd>(q, x_size, constants, all);
    Widen<kOdd>(divisor, y_size, constants, all);
    Reg::Div((Floats&)q, (Floats&)q, (Floats&)divisor, all);
    CompareSize<float, CMPMODE::LT, kExtraBias + (1 << 23)>(is_subnormal, q, all);
    Reg::Adds(subnormal, q, 1U, all);
    Reg::And(subnormal, subnormal, constants.fours, all);
    // Beside 0.5, float's last place is that of the subnormals, so Add rounds to it.
    Reg::Adds((Floats&)subnormal, (Floats&)subnormal, 0.5F, all);
    Reg::Adds((Integers&)q, (Integers&)q, (1 << (kExtraBits - 1)) - kExtraBias, all);
    Reg::ShiftRights(q, q, kExtraBits, all);
    Reg::Select(q, subnormal, q, is_subnormal);
  }

  __simd_callee__ inline static void Divide(Lanes& size, Lanes& x_size, Lanes& y_size,
                                            Constants& constants, Reg::MaskReg& wanted,
                                            Reg::MaskReg& all) {
    Words even;
    Words odd;
    Reg::MaskReg overflows;
    DivideHalfOfThem<false>(even, x_size, y_size, constants, all);
    DivideHalfOfThem<true>(odd, x_size, y_size, constants, all);
    Reg::And(even, even, constants.even_lane, all);
    Reg::ShiftLefts(odd, odd, int16_t{16}, all);
    Reg::Or(size, (Lanes&)even, (Lanes&)odd, wanted);
    Reg::Compares<uint16_t, CMPMODE::GT>(overflows, size, F::kExponent, all);
    Reg::Select(size, constants.infinity, size, overflows);
  }
};

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_QUOTIENT_H_
