// The body of each kernel in the operator package.
#ifndef KERNELS_CANN_ENTRY_H_
#define KERNELS_CANN_ENTRY_H_

#include <cstdint>
#include <type_traits>

#include "kernel_operator.h"
#include "kernels/cann/tiling_data.h"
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

template <typename Op, typename T, Semantics kSemantics, uint32_t kSignature>
__aicore__ inline void RunUnderRules(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                                     const cann::TilingData& data) {
  if constexpr (std::is_same<T, float>::value) {
    if (data.witness != 0) {
      constexpr uint32_t kWord = kSignature + static_cast<uint32_t>(kSemantics);
      RunElementwise<Witness<kWord>, ShapeRule::kSameOrOneElement>(x, y, z, data.plan);
      return;
    }
  }
  RunElementwise<Arithmetic<Op, T, kSemantics>, Op::kSpec.shapes>(x, y, z, data.plan);
}

// A witness answers kSignature plus the number of its rule set.
template <typename Op, typename T, uint32_t kSignature>
__aicore__ inline void RunNode(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* z,
                               const cann::TilingData& data) {
  if (data.semantics == static_cast<uint32_t>(Semantics::kCann)) {
    RunUnderRules<Op, T, Semantics::kCann, kSignature>(x, y, z, data);
  } else {
    RunUnderRules<Op, T, Semantics::kTensorFlow, kSignature>(x, y, z, data);
  }
}

}  // namespace samebits::on_core

#endif  // KERNELS_CANN_ENTRY_H_
