// Bitwise operations, comparisons and selection on registers.
#ifndef KERNELS_SIM_ASCENDC_REG_LOGIC_H_
#define KERNELS_SIM_ASCENDC_REG_LOGIC_H_

#include "kernels/sim/ascendc/registers.h"

namespace AscendC {
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
}  // namespace AscendC

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

// Logic and shifts follow undefined data bit by bit, since a kernel may hold two numbers in a lane.
template <typename T>
SAMEBITS_SIM_INLINE void SetBits(Register& dst, uint32_t chunk, Chunk bits, Chunk undefined,
                                 const Mask& mask) {
  static_assert(std::is_integral_v<T>, "Logic and shifts take integer registers on the 950");
  const Chunk active = mask.Active<T>(chunk);
  dst.Set(chunk, bits & active, (undefined & active) | mask.Unsure<T>(chunk));
}

template <typename T, char kSymbol>
SAMEBITS_SIM_INLINE void Logic(Register& dst, const Register& first, const Register& second,
                               const Mask& mask, Site site) {
  if (!Issue(Instruction::kFullRate, site)) {
    return;
  }
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < kChunks; ++c) {
    const Chunk a = first.value.chunks[c];
    const Chunk b = second.value.chunks[c];
    const Chunk undefined = first.Uninitialized(c) | second.Uninitialized(c);
    if constexpr (kSymbol == '&') {
      const Chunk could_be_set = (a | first.Uninitialized(c)) & (b | second.Uninitialized(c));
      SetBits<T>(dst, c, a & b, undefined & could_be_set, mask);
    } else {
      SetBits<T>(dst, c, kSymbol == '|' ? a | b : a ^ b, undefined, mask);
    }
  }
}

// To the right it is logical for unsigned types and arithmetic for signed ones. Past the width,
// every bit is gone.
template <typename T, bool kLeft>
SAMEBITS_SIM_INLINE Chunk Shifted(Chunk bits, uint16_t count) {
  constexpr uint16_t kWidth = sizeof(T) * 8;
  if constexpr (kLeft) {
    static_assert(std::is_unsigned_v<T>, "The simulator lacks the left shift that keeps a sign");
    return count < kWidth ? (Chunk)((Vector<T>)bits << count) : Chunk{};
  } else {
    const auto value = (Vector<T>)bits;
    return (Chunk)(count < kWidth ? value >> count : value >> (kWidth - 1) >> 1);
  }
}

template <typename T, bool kLeft, typename Count>
SAMEBITS_SIM_INLINE void Shift(Register& dst, const Register& source, Count count, const Mask& mask,
                               Site site) {
  static_assert(std::is_same_v<Count, int16_t>, "ShiftLefts and ShiftRights shift by an int16_t");
  if (!Issue(Instruction::kFullRate, site)) {
    return;
  }
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < kChunks; ++c) {
    SetBits<T>(dst, c, Shifted<T, kLeft>(source.value.chunks[c], count),
               Shifted<T, kLeft>(source.Uninitialized(c), count), mask);
  }
}

// AVX2 has only "equal" and "greater". Left to itself, GCC makes the others from two instructions,
// where swapping the operands, or a negation in the next instruction, would cost nothing.
SAMEBITS_SIM_INLINE Chunk Opaque(Chunk value) {
#if defined(SAMEBITS_SIM_AVX2)
  asm("" : "+x"(value));
#endif
  return value;
}

template <AscendC::CMPMODE kMode, bool kFlush>
struct Comparison {
  template <typename V>
  SAMEBITS_SIM_INLINE static Chunk Of(V a, V b) {
    switch (kMode) {
      case AscendC::CMPMODE::LT:
        return (Chunk)(a < (V)Opaque((Chunk)b));
      case AscendC::CMPMODE::GT:
        return (Chunk)(a > b);
      case AscendC::CMPMODE::EQ:
        return (Chunk)(a == b);
      case AscendC::CMPMODE::LE:
        return (Chunk)(a <= b);
      case AscendC::CMPMODE::GE:
        if constexpr (std::is_same_v<V, Vector<int32_t>>) {
          return ~Opaque((Chunk)(a < (V)Opaque((Chunk)b)));
        }
        return (Chunk)(a >= b);
      default:
        return ~Opaque((Chunk)(a == b));
    }
  }

  template <typename T>
  SAMEBITS_SIM_INLINE static Chunk On(Chunk a, Chunk b) {
    if constexpr (kFlush) {
      return Comparison<kMode, false>::template On<T>(FlushSubnormals<T>(a), FlushSubnormals<T>(b));
    } else if constexpr (kIsOneOf<T, half, bfloat16_t>) {
      return Of(Widen<T>(a & 0xFFFF), Widen<T>(b & 0xFFFF)) >> 16 |
             Of(Widen<T>(a >> 16), Widen<T>(b >> 16)) << 16;
    } else {
      return Of((Vector<T>)a, (Vector<T>)b);
    }
  }
};

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC::Reg {
inline namespace SAMEBITS_SIM_TARGET {

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void And(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  sim::Logic<Element<T, U, mode>, '&'>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Or(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, sim::Site site = {}) {
  sim::Logic<Element<T, U, mode>, '|'>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
SAMEBITS_SIM_INLINE void Xor(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                             sim::Site site = {}) {
  sim::Logic<Element<T, U, mode>, '^'>(dstReg, srcReg0, srcReg1, mask, site);
}

template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S>
SAMEBITS_SIM_INLINE void ShiftLefts(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask,
                                    sim::Site site = {}) {
  sim::Shift<Element<T, S, mode>, true>(dstReg, srcReg, scalarValue, mask, site);
}

template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S>
SAMEBITS_SIM_INLINE void ShiftRights(S& dstReg, S& srcReg, U scalarValue, MaskReg& mask,
                                     sim::Site site = {}) {
  sim::Shift<Element<T, S, mode>, false>(dstReg, srcReg, scalarValue, mask, site);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
SAMEBITS_SIM_INLINE void Compare(MaskReg& dst, U& srcReg0, U& srcReg1, MaskReg& mask,
                                 sim::Site site = {}) {
  using E = Element<T, U>;
  if (!sim::Issue(sim::Instruction::kFullRate, site)) {
    return;
  }
  if (sim::kIsFloat<E> && sim::Guess(sim::Unknown::kSubnormalInputs, site)) {
    sim::Lanewise<E, sim::Comparison<mode, sim::kIsFloat<E>>>(dst, srcReg0, srcReg1, mask);
  } else {
    sim::Lanewise<E, sim::Comparison<mode, false>>(dst, srcReg0, srcReg1, mask);
  }
  dst.lane_bytes = sizeof(E);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename S>
SAMEBITS_SIM_INLINE void Compares(MaskReg& dst, U& srcReg, S scalarValue, MaskReg& mask,
                                  sim::Site site = {}) {
  U scalar;
  sim::FillWith<Element<T, U>>(scalar, scalarValue);
  Compare<T, mode>(dst, srcReg, scalar, mask, site);
}

template <typename T = DefaultType, typename U>
SAMEBITS_SIM_INLINE void Select(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask,
                                sim::Site site = {}) {
  using E = Element<T, U>;
  if (!sim::Issue(sim::Instruction::kFullRate, site)) {
    return;
  }
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    const sim::Chunk first = mask.Active<E>(c);
    dstReg.Set(
        c, sim::BlendLanes(first, srcReg0.value.chunks[c], srcReg1.value.chunks[c]),
        sim::Blend(first, srcReg0.Uninitialized(c), srcReg1.Uninitialized(c)) | mask.Unsure<E>(c));
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC::Reg

#endif  // KERNELS_SIM_ASCENDC_REG_LOGIC_H_
