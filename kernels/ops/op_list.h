// The one list of ops. Host code includes it too, so it has no Ascend C.
#ifndef KERNELS_OPS_OP_LIST_H_
#define KERNELS_OPS_OP_LIST_H_

#include "kernels/ops/op_spec.h"

namespace samebits {

struct MulNoNan {
  static constexpr OpSpec kSpec{
      "MulNoNan",     {"x", "y"}, "z", kFloatTypes | kInt32Type, ShapeRule::kBroadcast,
      {5, 1.5, 9, 2}, kByDefault};
};

struct Relu6Grad {
  static constexpr OpSpec kSpec{"Relu6Grad",
                                {"gradients", "features"},
                                "backprops",
                                kFloatTypes,
                                ShapeRule::kSameOrOneElement,
                                {3, 2, 3},
                                kByDefault,
                                true};
};

struct DivNoNan {
  static constexpr OpSpec kSpec{"DivNoNan",     {"x", "y"}, "z", kFloatTypes, ShapeRule::kBroadcast,
                                {19, 19, 14.5}, kOnRequest};
};

struct ReluGrad {
  static constexpr OpSpec kSpec{"ReluGrad",
                                {"gradients", "features"},
                                "backprops",
                                kFloatTypes,
                                ShapeRule::kSameOrOneElement,
                                {3, 2, 3},
                                kOnRequest,
                                true,
                                true};
};

using Ops = OpList<MulNoNan, Relu6Grad, DivNoNan, ReluGrad>;

}  // namespace samebits

#endif  // KERNELS_OPS_OP_LIST_H_
