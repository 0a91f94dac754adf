// RegTensor and MaskReg, and the steps that every register instruction shares.
#ifndef KERNELS_SIM_ASCENDC_REGISTERS_H_
#define KERNELS_SIM_ASCENDC_REGISTERS_H_

#include "kernels/sim/ascendc/lanes.h"

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

#if defined(SAMEBITS_SIM_OBSERVED)
struct Register {
  Register() {
    std::memset(&value, 0, sizeof(value));
    std::memset(&uninitialized, 0xFF, sizeof(uninitialized));
  }
  Chunk Uninitialized(uint32_t chunk) const { return uninitialized.chunks[chunk]; }
  void Set(uint32_t chunk, Chunk bits, Chunk undefined) {
    value.chunks[chunk] = bits;
    uninitialized.chunks[chunk] = undefined;
  }
  const void* LoadedFrom() const { return loaded_from; }
  void SetLoadedFrom(const void* address) { loaded_from = address; }

  Lanes value;
  Lanes uninitialized;
  const void* loaded_from = nullptr;
};
#else
// Nothing is tracked, so the compiler drops all the work on Uninitialized().
struct Register {
  SAMEBITS_SIM_INLINE static Chunk Uninitialized(uint32_t /*chunk*/) { return Chunk{}; }
  SAMEBITS_SIM_INLINE void Set(uint32_t chunk, Chunk bits, Chunk /*undefined*/) {
    value.chunks[chunk] = bits;
  }
  SAMEBITS_SIM_INLINE static const void* LoadedFrom() { return nullptr; }
  SAMEBITS_SIM_INLINE static void SetLoadedFrom(const void* /*address*/) {}

  Lanes value;
};
#endif

// Whole lanes of ones or zeros. The chip has a bit for each byte, and sets and reads only the
// lowest of a lane, which shows when a mask is used at another width than it was made for.
struct Mask : Register {
  template <typename T>
  SAMEBITS_SIM_INLINE Chunk As(Chunk lanes) const {
    if (lane_bytes == sizeof(T)) {
      return lanes;
    }
    return sizeof(T) == 2 ? lanes & 0xFFFF : (lanes & 0xFFFF) | lanes << 16;
  }
  template <typename T>
  SAMEBITS_SIM_INLINE Chunk Active(uint32_t chunk) const {
    return As<T>(value.chunks[chunk]);
  }
  template <typename T>
  SAMEBITS_SIM_INLINE Chunk Unsure(uint32_t chunk) const {
    return As<T>(Uninitialized(chunk));
  }

  uint32_t lane_bytes = 4;
};

// Reports an instruction, and says whether to compute it.
SAMEBITS_SIM_INLINE bool Issue(Instruction instruction, Site site) {
  if constexpr (kObserved) {
    current_core.observer->OnInstruction(instruction, site);
    return current_core.has_data;
  }
  return true;
}

SAMEBITS_SIM_INLINE bool Guess(Unknown unknown, Site site) {
  if constexpr (kObserved) {
    return current_core.observer->Guess(unknown, site);
  }
  return false;
}

// Writes one chunk of a result, with zeros in the lanes that the mask leaves out.
template <typename T>
SAMEBITS_SIM_INLINE void SetMasked(Register& dst, uint32_t chunk, Chunk bits, Chunk undefined,
                                   const Mask& mask) {
  const Chunk active = mask.Active<T>(chunk);
  const auto undefined_lanes = (Chunk)((Vector<BitsOf<T>>)undefined != 0);
  dst.Set(chunk, bits & active, (undefined_lanes & active) | mask.Unsure<T>(chunk));
}

// dst = Operation::On<T>(a, b) in the active lanes.
template <typename T, typename Operation>
SAMEBITS_SIM_INLINE void Lanewise(Register& dst, const Register& a, const Register& b,
                                  const Mask& mask) {
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < kChunks; ++c) {
    const Chunk bits = Operation::template On<T>(a.value.chunks[c], b.value.chunks[c]);
    SetMasked<T>(dst, c, bits, a.Uninitialized(c) | b.Uninitialized(c), mask);
  }
}

SAMEBITS_SIM_INLINE void Fill(Register& dst, Chunk bits) {
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < kChunks; ++c) {
    dst.Set(c, bits, Chunk{});
  }
}

// A scalar operand, as a register.
template <typename T, typename Scalar>
SAMEBITS_SIM_INLINE void FillWith(Register& dst, Scalar scalar) {
  static_assert(std::is_convertible_v<Scalar, T>, "The scalar must convert to the register's type");
  Fill(dst, Splat(static_cast<T>(scalar)));
}

// What follows a floating-point result: saturation if it applies, and a guess at NaN's payload.
template <typename T, bool kMaySaturate>
SAMEBITS_SIM_INLINE void FinishFloats(Register& dst, Site site) {
  // The product's kernels switch saturation off, which the checker enforces, so the builds with
  // short registers need not ask in every step.
  if constexpr (kMaySaturate && kRegisterBytes == kVectorBytes) {
    Guess(Unknown::kSaturationDefault, site);
    if (__builtin_expect(current_core.saturates, false)) {
      SAMEBITS_SIM_UNROLL
      for (Chunk& chunk : dst.value.chunks) {
        chunk = Saturate<T>(chunk);
      }
    }
  }
  if constexpr (kObserved) {
    const BitsOf<T> quiet = kInfinityBits<T> | kInfinityBits<T> >> 1;
    const Chunk nan = Guess(Unknown::kNanPayload, site) ? ~Chunk{} : Splat(quiet);
    for (Chunk& chunk : dst.value.chunks) {
      chunk = Blend(IsNan<T>(chunk), nan, chunk);
    }
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC::Reg {
inline namespace SAMEBITS_SIM_TARGET {

struct DefaultType {};
enum class MaskMergeMode : uint8_t { UNKNOWN, ZEROING };
enum class MaskPattern : uint8_t { ALL = 0, ALLF = 15 };

template <typename T>
struct RegTensor : sim::Register {
  static_assert(sim::kIsOneOf<T, uint16_t, int16_t, uint32_t, int32_t, half, bfloat16_t, float>,
                "The simulator has 16-bit and 32-bit registers only");
  using ActualT = T;
};

struct MaskReg : sim::Mask {};

// The element type of register U, which an explicit T must repeat.
template <typename T, typename U, MaskMergeMode kMode = MaskMergeMode::ZEROING>
using Element = std::enable_if_t<sim::kIsOneOf<T, DefaultType, typename U::ActualT> &&
                                     kMode == MaskMergeMode::ZEROING,
                                 typename U::ActualT>;

template <typename T, MaskPattern mode = MaskPattern::ALL>
SAMEBITS_SIM_INLINE MaskReg CreateMask(sim::Site site = {}) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4, "The simulator has 16-bit and 32-bit masks only");
  sim::Issue(sim::Instruction::kFullRate, site);
  MaskReg mask;
  mask.lane_bytes = sizeof(T);
  sim::Fill(mask, mode == MaskPattern::ALL ? ~sim::Chunk{} : sim::Chunk{});
  return mask;
}

template <typename T>
SAMEBITS_SIM_INLINE MaskReg UpdateMask(uint32_t& scalarValue, sim::Site site = {}) {
  using Bits = sim::BitsOf<T>;
  constexpr uint32_t kLanes = sim::kRegisterBytes / sizeof(T);
  const uint32_t active = scalarValue < kLanes ? scalarValue : kLanes;
  scalarValue -= active;
  MaskReg mask = CreateMask<T>(site);
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    mask.value.chunks[c] = (sim::Chunk)(sim::LaneNumbers<Bits>(c) < static_cast<Bits>(active));
  }
  return mask;
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC::Reg

#endif  // KERNELS_SIM_ASCENDC_REGISTERS_H_
