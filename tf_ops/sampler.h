// Chooses the calls that `samebits run --record` keeps, and leaves their inputs in a folder for
// python/samebits/parity/recorder_child.py. Knows no TensorFlow.
#ifndef TF_OPS_SAMPLER_H_
#define TF_OPS_SAMPLER_H_

#include <cstdint>
#include <string>

#include "kernels/runtime/samebits.h"
#include "tf_ops/audit_table.h"
#include "tf_ops/windows.h"

namespace samebits_tf {

struct Sample {
  uint64_t call_number;
  Cause cause;          // the reason to keep it, or kCauseCount for none
  uint64_t occurrence;  // the node's calls so far that had this reason
  int64_t element;      // which the part that is kept must hold
};

// The 1st, 2nd, 4th, 8th and so on, so that a sample spans a run of any length.
inline bool IsDue(uint64_t occurrence) { return (occurrence & (occurrence - 1)) == 0; }

struct Sampler {
  // Never fails: what is not kept is counted in the table.
  void Keep(const Sample& sample, const std::string& node, const SamebitsCall& call,
            const Dims& shape, AuditTable& table) const;

  std::string folder;
  uint64_t limit_bytes;  // of the finished recording
};

}  // namespace samebits_tf

#endif  // TF_OPS_SAMPLER_H_
