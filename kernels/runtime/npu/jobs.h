// What the direct route does with a session.
#ifndef KERNELS_RUNTIME_NPU_JOBS_H_
#define KERNELS_RUNTIME_NPU_JOBS_H_

#include <cstdint>

#include "kernels/runtime/job.h"
#include "kernels/runtime/npu/session.h"

namespace samebits::npu {

// Copies the inputs in, launches, and copies the output back.
void Run(Session& session, const Job& job);

// op(op(x, y), y), with nothing between the two launches.
void RunChained(Session& session, const Job& job);

// Fills seconds[0, repeats) with the device's time for one launch. Reads only the job's shapes.
void Time(Session& session, const Job& job, const Plan& plan, int32_t repeats, double* seconds);

// A launch that CANN cannot match with device code reports nothing, and a reused output buffer
// would then pass for a result. Throws a Failure unless a trial launch writes its output.
void RequireWorkingLaunch(Session& session);

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_JOBS_H_
