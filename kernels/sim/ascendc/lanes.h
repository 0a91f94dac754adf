// A register as chunks of the host's vector width, and number formats on those chunks.
#ifndef KERNELS_SIM_ASCENDC_LANES_H_
#define KERNELS_SIM_ASCENDC_LANES_H_

#include "kernels/sim/ascendc/target.h"

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

constexpr uint32_t kChunkBytes = SAMEBITS_SIM_CHUNK_BYTES;
// A unit whose kernels ask GetVecLen() may choose shorter registers than the 950's.
#if defined(SAMEBITS_SIM_REGISTER_BYTES)
constexpr uint32_t kRegisterBytes = SAMEBITS_SIM_REGISTER_BYTES;
#else
constexpr uint32_t kRegisterBytes = kVectorBytes;
#endif
constexpr uint32_t kChunks = kRegisterBytes / kChunkBytes;

template <typename T, uint32_t kBytes>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using): GCC needs it
};
template <typename T, uint32_t kBytes = kChunkBytes>
using Vector = typename VectorOf<T, kBytes>::Type;

using Chunk = Vector<uint32_t>;
using Floats = Vector<float>;
using HalfChunk = Vector<uint16_t, kChunkBytes / 2>;

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;

struct Lanes {
  Chunk chunks[kChunks];
};

template <typename T>
SAMEBITS_SIM_INLINE Chunk Splat(T value) {
  BitsOf<T> bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  return (Chunk)(Vector<BitsOf<T>>{} + bits);
}

SAMEBITS_SIM_INLINE Chunk Blend(Chunk mask, Chunk where_set, Chunk elsewhere) {
  return (where_set & mask) | (elsewhere & ~mask);
}

// The same for a mask of whole lanes, which AVX2 does in one instruction.
SAMEBITS_SIM_INLINE Chunk BlendLanes(Chunk mask, Chunk where_set, Chunk elsewhere) {
#if defined(SAMEBITS_SIM_AVX2)
  return (Chunk)_mm256_blendv_epi8((__m256i)elsewhere, (__m256i)where_set, (__m256i)mask);
#else
  return Blend(mask, where_set, elsewhere);
#endif
}

// Lane j of chunk `chunk` gets its number in the register.
template <typename Bits>
SAMEBITS_SIM_INLINE Vector<Bits> LaneNumbers(uint32_t chunk) {
  static constexpr Bits kNumbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                      11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                      22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  Vector<Bits> numbers;
  std::memcpy(&numbers, kNumbers, kChunkBytes);
  return numbers + static_cast<Bits>(chunk * (kChunkBytes / sizeof(Bits)));
}

template <typename T>
constexpr bool kIsFloat = kIsOneOf<T, float, half, bfloat16_t>;

template <typename T>
constexpr BitsOf<T> kInfinityBits = std::is_same_v<T, float>  ? 0x7F800000
                                    : std::is_same_v<T, half> ? 0x7C00
                                                              : 0x7F80;
template <typename T>
constexpr BitsOf<T> kMagnitudeBits = sizeof(T) == 2 ? 0x7FFF : 0x7FFFFFFF;

template <typename T>
SAMEBITS_SIM_INLINE Chunk IsNan(Chunk value) {
  return (Chunk)(((Vector<BitsOf<T>>)value & kMagnitudeBits<T>) > kInfinityBits<T>);
}

template <typename T>
SAMEBITS_SIM_INLINE Chunk FlushSubnormals(Chunk value) {
  const Chunk tiny = (Chunk)(((Vector<BitsOf<T>>)value & kInfinityBits<T>) == 0);
  return value & ~(tiny & Splat(kMagnitudeBits<T>));
}

// Infinity becomes the largest number, and NaN becomes 0.
template <typename T>
SAMEBITS_SIM_INLINE Chunk Saturate(Chunk value) {
  using Bits = Vector<BitsOf<T>>;
  const Bits minus_one = (Bits)(((Bits)value & kMagnitudeBits<T>) == kInfinityBits<T>);
  return (Chunk)((Bits)value + minus_one) & ~IsNan<T>(value);
}

// The 16-bit number in the low half of each 32-bit lane, exactly. The high half must be zero.
template <typename T>
SAMEBITS_SIM_INLINE Floats Widen(Chunk value) {
  if constexpr (std::is_same_v<T, bfloat16_t>) {
    return (Floats)(value << 16);
  } else {
    // A subnormal is read with a hidden bit, which is then subtracted.
    const Chunk shifted = (value & 0x7FFF) << 13;
    const Chunk exponent = shifted & 0x0F800000;
    const Chunk normal = shifted + (112U << 23) + ((Chunk)(exponent == 0x0F800000) & (112U << 23));
    const Chunk subnormal = (Chunk)((Floats)(shifted + (113U << 23)) - 0x1p-14F);
    return (Floats)(Blend((Chunk)(exponent == 0), subnormal, normal) | (value & 0x8000) << 16);
  }
}

// Rounds to nearest even, into the low half of each 32-bit lane.
template <typename T>
SAMEBITS_SIM_INLINE Chunk Narrow(Floats value) {
  const auto bits = (Chunk)value;
  [[maybe_unused]] const auto nan = (Chunk)(value != value);  // NOLINT(misc-redundant-expression)
  if constexpr (std::is_same_v<T, bfloat16_t>) {
    return Blend(nan, bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  } else {
#if defined(SAMEBITS_SIM_AVX512)
    return __builtin_convertvector((HalfChunk)_mm512_maskz_cvtps_ph(0xFFFF, value, 0), Chunk);
#elif defined(SAMEBITS_SIM_AVX2)
    return (Chunk)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(value, 0));
#else
    const Chunk size = bits & 0x7FFFFFFF;
    const auto ordered = (Vector<int32_t>)size;
    const Chunk normal = (size - (112U << 23) + 0xFFF + (size >> 13 & 1)) >> 13;
    // Adding 0.5 leaves exactly the bits that a subnormal has, rounded by the host.
    const Chunk subnormal = (Chunk)((Floats)size + 0.5F) - 0x3F000000;
    const Chunk finite = Blend((Chunk)(ordered < (113 << 23)), subnormal, normal);
    const Chunk beyond = (nan & 0x200) | 0x7C00;
    return Blend((Chunk)(ordered >= (143 << 23)), beyond, finite) | (bits >> 16 & 0x8000);
#endif
  }
}

// The host's own conversions of half: the first or second half of a chunk, and back.
#if defined(SAMEBITS_SIM_AVX512)
// The masked forms, because GCC 12 warns about its own unmasked ones.
template <int kHalf>
SAMEBITS_SIM_INLINE Floats WidenHalf(Chunk value) {
  return _mm512_maskz_cvtph_ps(0xFFFF,
                               _mm512_maskz_extracti64x4_epi64(0xFF, (__m512i)value, kHalf));
}
SAMEBITS_SIM_INLINE Chunk JoinHalves(Floats first, Floats second) {
  return (Chunk)_mm512_maskz_inserti64x4(
      0xFF, _mm512_castsi256_si512(_mm512_maskz_cvtps_ph(0xFFFF, first, 0)),
      _mm512_maskz_cvtps_ph(0xFFFF, second, 0), 1);
}
#elif defined(SAMEBITS_SIM_AVX2)
template <int kHalf>
SAMEBITS_SIM_INLINE Floats WidenHalf(Chunk value) {
  return _mm256_cvtph_ps(_mm256_extracti128_si256((__m256i)value, kHalf));
}
SAMEBITS_SIM_INLINE Chunk JoinHalves(Floats first, Floats second) {
  return (Chunk)_mm256_set_m128i(_mm256_cvtps_ph(second, 0), _mm256_cvtps_ph(first, 0));
}
#endif

// Operation::Of on each pair of numbers. A 16-bit result is the float one rounded again, which
// for sums and products is the correctly rounded one.
template <typename T, typename Operation>
SAMEBITS_SIM_INLINE Chunk Calculate(Chunk a, Chunk b) {
  if constexpr (std::is_same_v<T, float>) {
    return (Chunk)Operation::Of((Floats)a, (Floats)b);
  } else if constexpr (!kIsFloat<T>) {
    return (Chunk)Operation::Of((Vector<BitsOf<T>>)a, (Vector<BitsOf<T>>)b);  // unsigned: it wraps
  } else if constexpr (std::is_same_v<T, bfloat16_t>) {
    // These NaNs have nothing in their low half, so rounding leaves them NaNs.
    const auto low = (Chunk)Operation::Of((Floats)(a << 16), (Floats)(b << 16));
    const auto high = (Chunk)Operation::Of((Floats)(a & 0xFFFF0000), (Floats)(b & 0xFFFF0000));
    return (low + 0x7FFF + (low >> 16 & 1)) >> 16 |
           ((high + 0x7FFF + (high >> 16 & 1)) & 0xFFFF0000);
  } else {
#if defined(SAMEBITS_SIM_FEATURES)
    return JoinHalves(Operation::Of(WidenHalf<0>(a), WidenHalf<0>(b)),
                      Operation::Of(WidenHalf<1>(a), WidenHalf<1>(b)));
#else
    const Floats low = Operation::Of(Widen<T>(a & 0xFFFF), Widen<T>(b & 0xFFFF));
    const Floats high = Operation::Of(Widen<T>(a >> 16), Widen<T>(b >> 16));
    return Narrow<T>(low) | Narrow<T>(high) << 16;
#endif
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

#endif  // KERNELS_SIM_ASCENDC_LANES_H_
