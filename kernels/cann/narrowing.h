// When a float32 node can take a 16-bit type, and lose the Casts round it, with no change of bits.
#ifndef KERNELS_CANN_NARROWING_H_
#define KERNELS_CANN_NARROWING_H_

#include <optional>
#include <string>
#include <vector>

#include "kernels/ops/op_spec.h"

namespace samebits::cann {

// Each entry is the type on the far side of a Cast, or empty for a neighbour that is no Cast.
struct CastsRoundNode {
  std::vector<std::optional<DType>> inputs;
  std::vector<std::optional<DType>> users;
  // Whether an input's Cast serves this node alone, and so could widen its result instead.
  bool has_a_cast_to_spare = false;
};

// Widening 16-bit inputs, computing and rounding back gives the bits of the 16-bit op. So this is
// the type that all the inputs came from and all the users go back to, if there is one. A gate
// rounds nothing, so its other users may have the 16-bit result widened again.
// Logs a node that has to keep a Cast of 16 bits, for the launcher's report.
std::optional<DType> NarrowType(const OpSpec& spec, const std::string& name,
                                const CastsRoundNode& casts);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_NARROWING_H_
