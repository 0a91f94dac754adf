// Host code: from an op, a type, a rule set and a path given at run time to one instantiation.
#ifndef KERNELS_OPS_DISPATCH_H_
#define KERNELS_OPS_DISPATCH_H_

#include <cstdint>
#include <utility>

#include "kernel_operator.h"
#include "kernels/ops/op_list.h"

namespace samebits::on_core {

template <uint32_t kPath>
const auto& PartFor(const Plan& plan) {
  if constexpr (kPath < kFlatPaths) {
    return plan.flat;
  } else {
    return plan.broadcast;
  }
}

// These return whether there is such a kernel.
template <typename Op, typename T, Semantics kSemantics, typename Visitor, uint32_t... kPath>
bool VisitPaths(KernelId id, Visitor& visitor, std::integer_sequence<uint32_t, kPath...> /*all*/) {
  return ((id.path == kPath && (visitor.template Visit<Op, T, kSemantics, kPath>(), true)) || ...);
}

template <typename Op, typename T, DType kDType, typename Visitor>
bool VisitType(KernelId id, Visitor& visitor) {
  if constexpr (HasType(Op::kSpec, kDType)) {
    constexpr std::make_integer_sequence<uint32_t, kPathsOf<Op::kSpec.shapes>> kAll{};
    constexpr Semantics kForXla = KernelRules(Op::kSpec, Semantics::kXla);
    if (id.dtype != kDType) {
      return false;
    }
    switch (id.semantics) {
      case Semantics::kTensorFlow:
        return VisitPaths<Op, T, Semantics::kTensorFlow>(id, visitor, kAll);
      case Semantics::kCann:
        return VisitPaths<Op, T, Semantics::kCann>(id, visitor, kAll);
      case Semantics::kXla:
        return VisitPaths<Op, T, kForXla>(id, visitor, kAll);
    }
  }
  return false;
}

template <typename Op, typename Visitor>
bool VisitOp(KernelId id, Visitor& visitor) {
  return VisitType<Op, float, DType::kFloat32>(id, visitor) ||
         VisitType<Op, half, DType::kFloat16>(id, visitor) ||
         VisitType<Op, bfloat16_t, DType::kBfloat16>(id, visitor) ||
         VisitType<Op, int32_t, DType::kInt32>(id, visitor);
}

// Calls visitor.Visit<Op, T, kSemantics, kPath>(). Returns false if there is no such kernel.
template <typename Visitor, typename... Op>
[[nodiscard]] bool Dispatch(OpList<Op...> /*ops*/, KernelId id, Visitor& visitor) {
  uint32_t index = 0;
  return ((index++ == id.op && VisitOp<Op>(id, visitor)) || ...);
}

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_DISPATCH_H_
