// The one list of ops. Host code includes it too, so it has no Ascend C.
#ifndef KERNELS_OPS_OP_LIST_H_
#define KERNELS_OPS_OP_LIST_H_

#include "kernels/ops/op_spec.h"

namespace samebits {

struct MulNoNan {
  static constexpr OpSpec kSpec{
      "MulNoNan", {"x", "y"}, "z", kFloatTypes | kInt32Type, ShapeRule::kBroadcast};
};

struct Relu6Grad {
  static constexpr OpSpec kSpec{"Relu6Grad",
                                {"gradients", "features"},
                                "backprops",
                                kFloatTypes,
                                ShapeRule::kSameOrOneElement};
};

using Ops = OpList<MulNoNan, Relu6Grad>;

}  // namespace samebits

#endif  // KERNELS_OPS_OP_LIST_H_
