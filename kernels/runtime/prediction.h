// Puts a job through the timing model.
#ifndef KERNELS_RUNTIME_PREDICTION_H_
#define KERNELS_RUNTIME_PREDICTION_H_

#include <cstdint>
#include <functional>

#include "kernels/runtime/job.h"
#include "kernels/sim/core.h"

namespace samebits {

// Makes the launch of a job whose tensors have imaginary addresses, for that chip.
using Launcher = std::function<sim::Launch(const Job& job, const Chip& chip)>;

SamebitsPrediction Predict(const SamebitsCall& call, const SamebitsConditions& conditions,
                           const Launcher& launcher);

}  // namespace samebits

#endif  // KERNELS_RUNTIME_PREDICTION_H_
