// Cast between float and the two 16-bit float types.
#ifndef KERNELS_SIM_ASCENDC_REG_CAST_H_
#define KERNELS_SIM_ASCENDC_REG_CAST_H_

#include "kernels/sim/ascendc/registers.h"

namespace AscendC {
enum class RoundMode : uint8_t { UNKNOWN, CAST_RINT };
}  // namespace AscendC

namespace AscendC::Reg {
inline namespace SAMEBITS_SIM_TARGET {

// Whether the narrow numbers are the even (ZERO) or the odd (ONE) 16-bit lanes.
enum class RegLayout : uint8_t { UNKNOWN, ZERO, ONE };
// While CTRL bit 60 is 1, as it always is here, bit 48 decides and this has no effect.
enum class SatMode : uint8_t { UNKNOWN, NO_SAT, SAT };

struct CastTrait {
  RegLayout layoutMode = RegLayout::UNKNOWN;
  SatMode satMode = SatMode::UNKNOWN;
  MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
  RoundMode roundMode = RoundMode::UNKNOWN;
};

template <typename T, typename U, const CastTrait& trait, typename S, typename V>
SAMEBITS_SIM_INLINE void Cast(S& dstReg, V& srcReg, MaskReg& mask, sim::Site site = {}) {
  using To = Element<T, S, trait.mrgMode>;
  using From = Element<U, V>;
  constexpr bool kWidens = std::is_same_v<To, float> && sim::kIsOneOf<From, half, bfloat16_t>;
  constexpr bool kNarrows = std::is_same_v<From, float> && sim::kIsOneOf<To, half, bfloat16_t>;
  static_assert(kWidens || kNarrows, "The simulator casts between float and half or bfloat16");
  static_assert(trait.layoutMode != RegLayout::UNKNOWN, "A Cast that changes width needs a layout");
  static_assert(kWidens == (trait.satMode == SatMode::UNKNOWN) &&
                    kWidens == (trait.roundMode == RoundMode::UNKNOWN),
                "A narrowing Cast needs satMode and roundMode, and a widening one takes neither");
  constexpr uint32_t kShift = trait.layoutMode == RegLayout::ONE ? 16 : 0;
  if (!sim::Issue(sim::Instruction::kFullRate, site)) {
    return;
  }
  const bool flush = sim::Guess(sim::Unknown::kSubnormalInputs, site);
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    const sim::Chunk active = mask.Active<From>(c);
    const sim::Chunk read = srcReg.value.chunks[c] & active;
    const sim::Chunk input = flush ? sim::FlushSubnormals<From>(read) : read;
    const sim::Chunk undefined = (srcReg.Uninitialized(c) & active) | mask.Unsure<From>(c);
    if constexpr (kWidens) {
      dstReg.Set(c, (sim::Chunk)sim::Widen<From>(input >> kShift & 0xFFFF),
                 (sim::Chunk)((undefined >> kShift & 0xFFFF) != 0));
    } else {
      dstReg.Set(c, sim::Narrow<To>((sim::Floats)input) << kShift,
                 ((sim::Chunk)(undefined != 0) & 0xFFFF) << kShift);
    }
  }
  sim::FinishFloats<To, kNarrows>(dstReg, site);
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC::Reg

#endif  // KERNELS_SIM_ASCENDC_REG_CAST_H_
