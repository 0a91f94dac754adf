// The inputs on which CANN's version of another op differs from TensorFlow's by more than its last
// bits. python/samebits/ops/neighbours.py has the same conditions in words.
#ifndef KERNELS_AUDIT_CONDITIONS_H_
#define KERNELS_AUDIT_CONDITIONS_H_

#include <cstdint>
#include <vector>

#include "kernels/runtime/samebits.h"
#include "kernels/tiling/shapes.h"

namespace samebits::audit {

bool HasCondition(const char* op);

// Whether an input has a value that could meet the op's condition. Few have, and this is quick.
bool CouldMeetCondition(const SamebitsOtherCall& call);

struct Hits {
  uint64_t elements = 0;
  // Whether both results stay below the smallest normal number in all of them. If not, the first
  // is one where they do not.
  bool are_tiny = true;
  Shape first_index;
  Shape first_inputs;  // as bits
};

// The inputs must broadcast. An op without a condition has no hits.
Hits FindHits(const SamebitsOtherCall& call);

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_CONDITIONS_H_
