#include "kernels/runtime/sim_backend.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <vector>

#include "kernels/runtime/host_kernels.h"
#include "kernels/runtime/parallel_for.h"
#include "kernels/sim/checker/checked_run.h"
#include "kernels/sim/core.h"
#include "kernels/sim/forwarding.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace samebits {
namespace {

struct Isa {
  const char* name;
  KernelFinder* find_kernel;
};

// Slowest first.
std::vector<Isa> DetectIsas() {
  std::vector<Isa> isas{{"portable", portable::FindKernel}};
#if defined(__x86_64__)
  __builtin_cpu_init();
  unsigned a = 0, b = 0, c = 0, d = 0;  // NOLINT(readability-isolate-declaration)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_F16C) != 0) {
    isas.push_back({"avx2", avx2::FindKernel});
  }
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    isas.push_back({"avx512", avx512::FindKernel});
  }
#endif
  return isas;
}

struct IsaChoice {
  const std::vector<Isa> supported = DetectIsas();
  std::atomic<const Isa*> current{&supported.back()};
};

IsaChoice& Isas() {
  // Never destroyed: TensorFlow's threads may still launch while the process exits.
  static auto* const choice = new IsaChoice;
  return *choice;
}

HostKernel Find(KernelFinder* find_kernel, const Job& job, const Plan& plan) {
  const HostKernel kernel = find_kernel(job.KernelFor(plan));
  return kernel != nullptr ? kernel : throw NoSuchKernel();
}

}  // namespace

void RunOnSimulator(const Job& job, const Chip& chip, const SamebitsThreads& threads) {
  const Plan plan = job.PlanFor(chip);
  const HostKernel kernel = Find(Isas().current.load()->find_kernel, job, plan);
  const bool inputs_stay = job.output != job.inputs[0] && job.output != job.inputs[1];
  const sim::Launch launch{plan.cores, plan.ub_bytes, [&] {
                             const sim::ScopedForwarding forwarding(inputs_stay);
                             kernel(job.inputs[0], job.inputs[1], job.output, plan);
                           }};
  ParallelFor(threads, plan.cores, job.output_bytes / plan.cores * 3,
              [&](uint64_t begin, uint64_t end) { sim::RunCores(launch, begin, end); });
}

sim::Launch ObservedLaunch(const Job& job, const Chip& chip) {
  const Plan plan = job.PlanFor(chip);
  const HostKernel kernel = Find(observed::FindKernel, job, plan);
  return {plan.cores, std::min<uint64_t>(chip.ub_bytes, plan.ub_bytes),
          [=] { kernel(job.inputs[0], job.inputs[1], job.output, plan); },
          plan.path < kFlatPaths ? sizeof(FlatPlan) : sizeof(BroadcastPlan)};
}

void RunChecked(const Job& job, const sim::Launch& launch) {
  constexpr sim::Format kFormats[kDTypeCount] = {sim::kFloat32, sim::kFloat16, sim::kBfloat16,
                                                 sim::kInt32};
  sim::RunChecked(launch,
                  {{job.inputs[0], job.input_bytes[0]}, {job.inputs[1], job.input_bytes[1]}},
                  {job.output, job.output_bytes}, kFormats[static_cast<uint32_t>(job.dtype)]);
}

const char* SimulatorIsa() { return Isas().current.load()->name; }

void SetSimulatorIsa(const std::string& name) {
  std::string names;
  for (const Isa& isa : Isas().supported) {
    if (name == isa.name) {
      Isas().current = &isa;
      return;
    }
    names += std::string(names.empty() ? "" : ", ") + isa.name;
  }
  throw std::invalid_argument("The simulator cannot use '" + name +
                              "' on this processor. Choose from: " + names + ".");
}

}  // namespace samebits
