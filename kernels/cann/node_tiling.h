// From a node with known shapes to what its kernel is told.
#ifndef KERNELS_CANN_NODE_TILING_H_
#define KERNELS_CANN_NODE_TILING_H_

#include <optional>
#include <string>

#include "kernels/ops/op_spec.h"
#include "kernels/tiling/tiling.h"

namespace samebits::cann {

struct ShapedNode {
  Shape shapes[kInputs];
  std::optional<DType> dtypes[kInputs];  // empty for a type that no op of ours has
  std::string semantics;
  bool witness;
};

struct NodeTiling {
  uint32_t key;  // see tiling_key.h
  Plan plan;
};

// Throws std::invalid_argument, naming the cause, if the kernel cannot run this node.
NodeTiling TileNode(const OpSpec& spec, const ShapedNode& node, const Chip& chip);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_NODE_TILING_H_
