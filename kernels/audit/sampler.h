// Chooses the calls that `samebits run --record` keeps, and leaves their inputs in the run's folder
// for python/samebits/tools/run/recorder.py.
#ifndef KERNELS_AUDIT_SAMPLER_H_
#define KERNELS_AUDIT_SAMPLER_H_

#include <cstdint>
#include <string>

#include "kernels/audit/table.h"
#include "kernels/runtime/job.h"

namespace samebits::audit {

struct Sample {
  uint64_t call_number;
  Cause cause;          // the reason to keep it, or kCauseCount for none
  uint64_t occurrence;  // the node's calls so far that had this reason
  uint64_t element;     // Of a large call, the piece that holds this element is kept.
};

// The 1st, 2nd, 4th, 8th and so on, so that a sample spans a run of any length.
inline bool IsDue(uint64_t occurrence) { return (occurrence & (occurrence - 1)) == 0; }

// What cannot be kept is counted in the table.
void Keep(const Sample& sample, const std::string& node, const Job& job, Table& table,
          const std::string& folder);

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_SAMPLER_H_
