// Arithmetic on registers, and the calls that fill one.
#ifndef KERNELS_SIM_ASCENDC_REG_ARITHMETIC_H_
#define KERNELS_SIM_ASCENDC_REG_ARITHMETIC_H_

#include "kernels/sim/ascendc/registers.h"

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

struct Sum {
  template <typename V>
  SAMEBITS_SIM_INLINE static V Of(V a, V b) {
    return a + b;
  }
};

struct Product {
  template <typename V>
  SAMEBITS_SIM_INLINE static V Of(V a, V b) {
    return a * b;
  }
};

struct Quotient {
  SAMEBITS_SIM_INLINE static Floats Of(Floats a, Floats b) { return a / b; }
};

struct Exponential {
  SAMEBITS_SIM_INLINE static Floats Of(Floats a, Floats /*unused*/) {
    for (uint32_t lane = 0; lane < kChunkBytes / sizeof(float); ++lane) {
      a[lane] = std::exp(a[lane]);
    }
    return a;
  }
};

template <typename Operation>
struct Exact {
  template <typename T>
  SAMEBITS_SIM_INLINE static Chunk On(Chunk a, Chunk b) {
    return Calculate<T, Operation>(a, b);
  }
};

template <typename Operation>
struct WithoutSubnormals {
  template <typename T>
  SAMEBITS_SIM_INLINE static Chunk On(Chunk a, Chunk b) {
    return FlushSubnormals<T>(
        Calculate<T, Operation>(FlushSubnormals<T>(a), FlushSubnormals<T>(b)));
  }
};

template <typename T, typename Operation>
SAMEBITS_SIM_INLINE void Arithmetic(Register& dst, const Register& a, const Register& b,
                                    const Mask& mask, Site site) {
  if (Issue(kIsFloat<T> ? Instruction::kFullRate : Instruction::kHalfRate, site)) {
    Lanewise<T, Exact<Operation>>(dst, a, b, mask);
    if constexpr (kIsFloat<T>) {
      FinishFloats<T, std::is_same_v<T, half>>(dst, site);
    }
  }
}

// The vendor promises these to one unit in the last place, so that bit is a guess.
template <typename T, typename Operation>
SAMEBITS_SIM_INLINE void WithinOneUlp(Register& dst, const Register& a, const Register& b,
                                      const Mask& mask, Site site) {
  static_assert(std::is_same_v<T, float>, "The simulator has Div and Exp for float only");
  if (!Issue(Instruction::kQuarterRate, site)) {
    return;
  }
  Lanewise<T, WithoutSubnormals<Operation>>(dst, a, b, mask);
  if (Guess(Unknown::kLastBit, site)) {
    for (Chunk& chunk : dst.value.chunks) {
      const Chunk exponent = chunk & kInfinityBits<T>;
      chunk ^= (Chunk)(exponent != 0) & (Chunk)(exponent != kInfinityBits<T>)&1;
    }
  }
  FinishFloats<T, false>(dst, site);
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC::Reg {
inline namespace SAMEBITS_SIM_TARGET {

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Add(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  sim::Arithmetic<Element<T, U, mode>, sim::Sum>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Mul(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  sim::Arithmetic<Element<T, U, mode>, sim::Product>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S>
SAMEBITS_SIM_INLINE void Adds(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask,
                              sim::Site site = {}) {
  S scalar;
  sim::FillWith<Element<T, S, mode>>(scalar, scalarValue);
  Add(dstReg, srcReg, scalar, mask, site);
}

template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S>
SAMEBITS_SIM_INLINE void Muls(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask,
                              sim::Site site = {}) {
  static_assert(!std::is_same_v<Element<T, S>, bfloat16_t>, "Muls has no bfloat16 on the 950");
  S scalar;
  sim::FillWith<Element<T, S, mode>>(scalar, scalarValue);
  Mul(dstReg, srcReg, scalar, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Div(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  sim::WithinOneUlp<Element<T, U, mode>, sim::Quotient>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Exp(U& dstReg, U& srcReg, MaskReg& mask, sim::Site site = {}) {
  sim::WithinOneUlp<Element<T, U, mode>, sim::Exponential>(dstReg, srcReg, srcReg, mask, site);
}

template <typename T = DefaultType, typename U, typename S>
SAMEBITS_SIM_INLINE void Duplicate(S& dstReg, U scalarValue, sim::Site site = {}) {
  sim::Issue(sim::Instruction::kFullRate, site);
  sim::FillWith<Element<T, S>>(dstReg, scalarValue);
}

enum class IndexOrder : uint8_t { INCREASE_ORDER };

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U,
          typename S>
SAMEBITS_SIM_INLINE void Arange(S& dstReg, U scalarValue, sim::Site site = {}) {
  using E = Element<T, S>;
  using Bits = sim::BitsOf<E>;
  static_assert(sim::kIsOneOf<E, int16_t, int32_t>, "The simulator has Arange for signed integers");
  sim::Issue(sim::Instruction::kHalfRate, site);
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    dstReg.Set(c, (sim::Chunk)(sim::LaneNumbers<Bits>(c) + static_cast<Bits>(scalarValue)),
               sim::Chunk{});
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC::Reg

#endif  // KERNELS_SIM_ASCENDC_REG_ARITHMETIC_H_
