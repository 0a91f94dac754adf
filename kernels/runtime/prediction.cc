#include "kernels/runtime/prediction.h"

#include <stdexcept>
#include <vector>

#include "kernels/sim/timing/model.h"

namespace samebits {
namespace {

// The model keeps a record of every transfer, and no 950 has more memory than this.
constexpr uint64_t kMaxOutputBytes = uint64_t{1} << 37;

}  // namespace

SamebitsPrediction Predict(const SamebitsCall& call, const SamebitsConditions& conditions,
                           const Launcher& launcher) {
  Job job(call);
  if (job.output_bytes == 0 || job.output_bytes > kMaxOutputBytes) {
    throw std::invalid_argument("The timing model takes outputs of 1 byte to 128 GiB.");
  }
  Chip chip = SimulatedChip(call);
  sim::Machine machine = conditions.is_950dt != 0 ? sim::k950DT : sim::k950PR;
  machine.l2_bytes = chip.l2_bytes != 0 ? chip.l2_bytes : machine.l2_bytes;
  chip.l2_bytes = conditions.cache_hints != 0 ? chip.l2_bytes : 0;

  std::vector<sim::Span> in_l2;
  for (uint32_t i = 0; i < kInputs; ++i) {
    job.inputs[i] = sim::ImaginaryTensor(i);
    const auto address = reinterpret_cast<uintptr_t>(job.inputs[i]);
    if (conditions.inputs_in_l2 != 0) {
      in_l2.push_back({address, address + job.input_bytes[i]});
    }
  }
  job.output = sim::ImaginaryTensor(kInputs);
  const sim::Launch launch = launcher(job, chip);
  const sim::Bounds bounds =
      sim::BoundsFor(job.input_bytes[0] + job.input_bytes[1], job.output_bytes,
                     conditions.inputs_in_l2 != 0, chip.vector_cores, machine);
  return {sim::Predict(launch, machine, in_l2).seconds, bounds.rated, bounds.memory, bounds.floor,
          static_cast<double>(launch.tiling_bytes)};
}

}  // namespace samebits
