// The core's identity and control register, and the call of a vector function.
#ifndef KERNELS_SIM_ASCENDC_SYSTEM_H_
#define KERNELS_SIM_ASCENDC_SYSTEM_H_

#include "kernels/sim/ascendc/reg_memory.h"

namespace AscendC {
inline namespace SAMEBITS_SIM_TARGET {

inline int64_t GetBlockIdx() { return sim::current_core.index; }
inline int64_t GetBlockNum() { return sim::current_core.count; }
constexpr uint32_t GetVecLen() { return sim::kRegisterBytes; }

// It resets all of CTRL but bit 48, the only one that a simulated kernel can change.
inline void InitSocState() {
  if constexpr (sim::kObserved) {
    sim::current_core.observer->OnStateReset();
  }
}

template <int8_t startBit, int8_t endBit>
int64_t GetCtrlSpr() {
  static_assert(startBit == 48 && endBit == 48, "The simulator has only bit 48 of CTRL");
  return sim::current_core.saturates ? 0 : 1;
}

template <int8_t startBit, int8_t endBit>
void SetCtrlSpr(int64_t value) {
  static_assert(startBit == 48 && endBit == 48, "The simulator has only bit 48 of CTRL");
  if (sim::current_core.forwarding != nullptr) {
    sim::current_core.forwarding->RunDeferred();
  }
  sim::current_core.saturates = (value & 1) == 0;
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

template <typename Argument>
SAMEBITS_SIM_INLINE uint64_t ToWord(Argument argument) {
  uint64_t word = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is copied, not what it points to
  std::memcpy(&word, static_cast<const void*>(&argument), sizeof(argument));
  return word;
}

template <auto funcPtr, typename... Args>
struct CallWithWords {
  template <size_t... kIndex>
  static void Of([[maybe_unused]] const uint64_t* words) {
    funcPtr(Read<Args>(words + kIndex, 0)...);
  }
};

template <auto funcPtr, typename... Args, size_t... kIndex>
void Defer(std::index_sequence<kIndex...> /*all*/, Args... args) {
  static_assert(sizeof...(Args) <= Forwarding::kMaxArguments, "Too many arguments");
  const uint64_t words[] = {ToWord(args)..., 0};
  const uint32_t pointers =
      ((std::is_pointer_v<Args> && words[kIndex] != 0 ? 1U << kIndex : 0) | ... | 0);
  current_core.forwarding->Defer(CallWithWords<funcPtr, Args...>::template Of<kIndex...>, words,
                                 sizeof...(Args), pointers);
}

template <typename Argument>
void Describe(VectorCall& call, Argument argument) {
  if constexpr (std::is_pointer_v<Argument>) {
    if (argument != nullptr) {
      call.pointers.push_back(UbAddress(argument));
    }
  } else {
    call.scalars.push_back(ToWord(argument));
  }
}

template <auto funcPtr, typename... Args>
void asc_vf_call(Args... args) {
  static_assert(((std::is_scalar_v<Args> || kIsFloat<Args>) && ...),
                "A vector function takes only scalars and pointers");
  if constexpr (kObserved) {
    VectorCall call{reinterpret_cast<const void*>(funcPtr), {}, {}};
    (Describe(call, args), ...);
    if (current_core.observer->OnVectorCall(call)) {
      funcPtr(args...);
      current_core.observer->OnVectorReturn();
    }
  } else if (current_core.forwarding != nullptr) {
    Defer<funcPtr>(std::index_sequence_for<Args...>(), args...);
  } else {
    funcPtr(args...);
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

using samebits::sim::asc_vf_call;

#endif  // KERNELS_SIM_ASCENDC_SYSTEM_H_
