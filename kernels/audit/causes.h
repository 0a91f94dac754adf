// Why the two rule sets differ in an element, judged by their results alone.
#ifndef KERNELS_AUDIT_CAUSES_H_
#define KERNELS_AUDIT_CAUSES_H_

#include <array>
#include <cstdint>

#include "kernels/ops/op_spec.h"

namespace samebits::audit {

// Gravest first, as CAUSES in python/samebits/base/terms.py.
enum Cause : uint8_t {
  kHidden,     // NaN or infinite by the baseline's rules, finite by CANN's
  kCreated,    // the other way round
  kValue,      // any difference that is none of the others
  kSubnormal,  // neither result is larger than the smallest normal number
  kSignOfZero,
  kCauseCount,
};

using CauseCounts = std::array<int64_t, kCauseCount>;

// Few enough that two inputs and two results stay in the cache, and that no lane's count overflows.
constexpr uint64_t kMaxCompared = 32768;

// The results of one job under the baseline, which is TensorFlow's rules or XLA's, and under
// CANN's.
struct Results {
  DType dtype;
  const uint8_t* baseline;
  const uint8_t* cann;
  uint64_t elements;  // at most kMaxCompared
};

// Any NaN equals any NaN.
CauseCounts CountCauses(const Results& results);

// Whether any of these elements is a NaN or an infinity.
bool HasNonFinite(DType dtype, const uint8_t* data, uint64_t elements);

// The first element that has the cause. There must be one.
uint64_t FirstWithCause(Cause cause, const Results& results);

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_CAUSES_H_
