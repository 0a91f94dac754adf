// The vocabulary of the list of ops.
#ifndef KERNELS_OPS_OP_SPEC_H_
#define KERNELS_OPS_OP_SPEC_H_

#include <cstdint>

#include "kernels/tiling/plan.h"

namespace samebits {

// The numbers of both enums are part of the C interface.
enum class DType : uint8_t { kFloat32, kFloat16, kBfloat16, kInt32 };
enum class Semantics : uint8_t { kTensorFlow, kCann, kXla };

constexpr uint32_t kDTypeCount = 4;
constexpr const char* kDTypeNames[kDTypeCount] = {"float32", "float16", "bfloat16", "int32"};
constexpr uint32_t kDTypeBytes[kDTypeCount] = {4, 2, 2, 4};
constexpr uint32_t BytesOf(DType dtype) { return kDTypeBytes[static_cast<uint32_t>(dtype)]; }

constexpr uint32_t kSemanticsCount = 3;
constexpr const char* kSemanticsNames[kSemanticsCount] = {"tensorflow", "cann", "xla"};

// Sets of types: bit n stands for DType n.
constexpr uint32_t kFloatTypes = 0b0111;
constexpr uint32_t kInt32Type = 0b1000;

// When TensorFlow's own op is taken over. A new op comes on request, or programs would change.
constexpr bool kByDefault = true;
constexpr bool kOnRequest = false;

// Names are TensorFlow's.
struct OpSpec {
  const char* name;
  const char* inputs[kInputs];
  const char* output;
  uint32_t dtypes;
  ShapeRule shapes;
  // By type, under TensorFlow's rules: half a cycle for each instruction of Apply, one for integer
  // arithmetic and two for Div. Tiling gives slow arithmetic more cores.
  float register_cycles[kDTypeCount];
  bool is_default;
  // Whether the result is always the first input, a zero or a NaN, and so is never rounded.
  bool is_gate = false;
  // Whether CANN may fuse it into a form that selects, as XLA does. Nobody can predict if it will.
  bool may_be_fused = false;
};

// The rule set whose kernel serves this one. XLA differs from TensorFlow's CPU only in the gates.
constexpr Semantics KernelRules(const OpSpec& spec, Semantics semantics) {
  return semantics == Semantics::kXla && !spec.is_gate ? Semantics::kTensorFlow : semantics;
}

constexpr bool HasType(const OpSpec& spec, DType dtype) {
  return (spec.dtypes >> static_cast<uint32_t>(dtype) & 1U) != 0;
}

struct KernelId {
  uint32_t op;  // a place in the list
  DType dtype;
  Semantics semantics;
  uint32_t path;
};

template <typename... Op>
struct OpList {
  static constexpr uint32_t kCount = sizeof...(Op);
  static constexpr OpSpec kSpecs[] = {Op::kSpec...};
};

}  // namespace samebits

#endif  // KERNELS_OPS_OP_SPEC_H_
