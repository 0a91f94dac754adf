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

struct Difference {
  template <typename V>
  SAMEBITS_SIM_INLINE static V Of(V a, V b) {
    return a - b;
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
#if defined(SAMEBITS_SIM_AVX2)
    // Most chunks have nothing to flush, and finding that out is cheaper than flushing.
    const Chunk plain = Calculate<T, Operation>(a, b);
    const auto least = (Chunk)_mm256_min_epu32(
        _mm256_min_epu32((__m256i)(a & kInfinityBits<T>), (__m256i)(b & kInfinityBits<T>)),
        (__m256i)(plain & kInfinityBits<T>));
    if (__builtin_expect(_mm256_movemask_ps((__m256)(least == 0)) == 0, true)) {
      return plain;
    }
#endif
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

// The vendor promises these to one unit in the last place, so the checker tries it low, right and
// high.
template <typename T, typename Operation>
SAMEBITS_SIM_INLINE void WithinOneUlp(Register& dst, const Register& a, const Register& b,
                                      const Mask& mask, Site site) {
  static_assert(std::is_same_v<T, float>, "The simulator has Div and Exp for float only");
  if (!Issue(Instruction::kQuarterRate, site)) {
    return;
  }
  Lanewise<T, WithoutSubnormals<Operation>>(dst, a, b, mask);
  if (Guess(Unknown::kLastBit, site)) {
    const Chunk step = Splat(Guess(Unknown::kLastBitIsLow, site) ? -1 : 1);
    for (Chunk& chunk : dst.value.chunks) {
      const Chunk exponent = chunk & kInfinityBits<T>;
      const Chunk is_normal = (Chunk)(exponent != 0) & (Chunk)(exponent != kInfinityBits<T>);
      chunk = FlushSubnormals<T>(chunk + (is_normal & step));
    }
  }
  FinishFloats<T, false>(dst, site);
}

// a * b + c, rounded once.
SAMEBITS_SIM_INLINE Floats Fused(Floats a, Floats b, Floats c) {
#if defined(SAMEBITS_SIM_AVX512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(SAMEBITS_SIM_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#else
  return Floats{std::fma(a[0], b[0], c[0]), std::fma(a[1], b[1], c[1]), std::fma(a[2], b[2], c[2]),
                std::fma(a[3], b[3], c[3])};
#endif
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC {
enum class DivAlgo : uint8_t { INTRINSIC = 0, PRECISION_1ULP_FTZ_TRUE = 2 };
}  // namespace AscendC

namespace AscendC::Reg {
inline namespace SAMEBITS_SIM_TARGET {

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Add(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  sim::Arithmetic<Element<T, U, mode>, sim::Sum>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Sub(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  // For floats, the vendor's table gives -0 - -0 another sign than its formula does.
  static_assert(std::is_integral_v<Element<T, U>>, "The simulator has Sub for integers only");
  sim::Arithmetic<Element<T, U, mode>, sim::Difference>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void MulAddDst(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                                   sim::Site site = {}) {
  static_assert(std::is_same_v<Element<T, U, mode>, float>,
                "The simulator has MulAddDst for float only");
  if (!sim::Issue(sim::Instruction::kFullRate, site)) {
    return;
  }
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    const sim::Floats sum =
        sim::Fused((sim::Floats)srcReg0.value.chunks[c], (sim::Floats)srcReg1.value.chunks[c],
                   (sim::Floats)dstReg.value.chunks[c]);
    sim::SetMasked<float>(
        dstReg, c, (sim::Chunk)sum,
        srcReg0.Uninitialized(c) | srcReg1.Uninitialized(c) | dstReg.Uninitialized(c), mask);
  }
  sim::FinishFloats<float, false>(dstReg, site);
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

struct DivSpecificMode {
  MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
  bool precisionMode = false;
  DivAlgo algo = DivAlgo::INTRINSIC;
};

// The mode has no default here, because the plain Div flushes only as a flag of the compiler says.
template <typename T, const DivSpecificMode* mode, typename U>
SAMEBITS_SIM_INLINE void Div(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  static_assert(mode->algo == DivAlgo::PRECISION_1ULP_FTZ_TRUE && !mode->precisionMode,
                "The simulator has only the Div that always flushes");
  sim::WithinOneUlp<Element<T, U, mode->mrgMode>, sim::Quotient>(dstReg, srcReg0, srcReg1, mask,
                                                                 site);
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
