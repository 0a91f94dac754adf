// Runs a job on the simulator.
#ifndef KERNELS_RUNTIME_SIM_BACKEND_H_
#define KERNELS_RUNTIME_SIM_BACKEND_H_

#include <string>

#include "kernels/runtime/job.h"

namespace samebits {

void RunOnSimulator(const Job& job, const Chip& chip, const SamebitsThreads& threads);

// Throws sim::Finding. The cores run one after another, and everything runs twice.
void RunOnCheckedSimulator(const Job& job, const Chip& chip);

const char* SimulatorIsa();
void SetSimulatorIsa(const std::string& name);

}  // namespace samebits

#endif  // KERNELS_RUNTIME_SIM_BACKEND_H_
