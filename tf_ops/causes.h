// Why the two rule sets differ in an element, judged by their results alone. Knows no TensorFlow.
#ifndef TF_OPS_CAUSES_H_
#define TF_OPS_CAUSES_H_

#include <array>
#include <cstdint>

namespace samebits_tf {

// Gravest first, as CAUSES in python/samebits/parity/audit_table.py.
enum Cause : uint8_t {
  kHidden,     // NaN or infinite by TensorFlow's rules, finite by CANN's
  kCreated,    // the other way round
  kValue,      // any difference that is none of the others
  kSubnormal,  // neither result is larger than the smallest normal number
  kSignOfZero,
  kCauseCount,
};

using CauseCounts = std::array<int64_t, kCauseCount>;

// Few enough that two inputs and two results stay in the cache, and that no lane's count overflows.
constexpr int64_t kMaxCompared = 32768;

int64_t ElementBytes(int32_t dtype);

// Compares up to kMaxCompared results. Any NaN equals any NaN.
CauseCounts CountCauses(int32_t dtype, const char* tensorflow, const char* cann, int64_t count);

// The first of those elements that has the cause. There must be one.
int64_t FirstWithCause(Cause cause, int32_t dtype, const char* tensorflow, const char* cann,
                       int64_t count);

}  // namespace samebits_tf

#endif  // TF_OPS_CAUSES_H_
