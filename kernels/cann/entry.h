// The body of each kernel in the operator package.
#ifndef KERNELS_CANN_ENTRY_H_
#define KERNELS_CANN_ENTRY_H_

#include <cstdint>
#include <type_traits>

#include "kernel_operator.h"
#include "kernels/cann/tiling_key.h"
#include "kernels/device/elementwise.h"
#include "kernels/ops/ops.h"

namespace samebits::on_core {

// Writes one word to every element. A right result could come from TensorFlow's CPU, from CANN's
// kernel or from an older build of ours; this word can come only from this build.
template <uint32_t kWord>
struct Witness {
  using Bits = uint32_t;
  struct Constants {
    Register<float> word;
  };

  __simd_callee__ inline static void Prepare(Constants& constants) {
    Reg::Duplicate(constants.word, kWord);
  }

  __simd_callee__ inline static void Apply(Register<float>& z, Register<float>& /*x*/,
                                           Register<float>& /*y*/, Constants& constants,
                                           Reg::MaskReg& all) {
    Reg::Or(z, constants.word, constants.word, all);
  }
};

// A witness answers kSignature plus the number of its rule set. Only float has one.
template <typename Op, typename T, uint32_t kSignature, uint32_t kKey, typename Part>
__aicore__ inline void RunKey(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                              const Part& plan) {
  constexpr uint32_t kKind = kKey / kSemanticsCount;
  constexpr uint32_t kRules = kKey % kSemanticsCount;
  if constexpr (kKind != cann::kWitnessKind) {
    RunElementwise<Arithmetic<Op, T, static_cast<Semantics>(kRules)>, kKind - cann::kFirstPathKind>(
        x, y, z, plan);
  } else if constexpr (std::is_same<T, float>::value) {
    RunElementwise<Witness<kSignature + kRules>, 0>(x, y, z, plan);
  }
}

// The plan is copied field by field, because the pointer may be to global memory.
template <typename Pointer>
__aicore__ inline FlatPlan ReadFlatPlan(Pointer plan) {
  return {
      plan->elements, plan->core_lines, plan->tile_lines, {plan->bypass_l2[0], plan->bypass_l2[1]}};
}

}  // namespace samebits::on_core

#endif  // KERNELS_CANN_ENTRY_H_
