// A call through the C interface, checked and in C++ terms. Every backend starts from one.
#ifndef KERNELS_RUNTIME_JOB_H_
#define KERNELS_RUNTIME_JOB_H_

#include <cstdint>
#include <stdexcept>

#include "kernels/ops/op_list.h"
#include "kernels/runtime/samebits.h"
#include "kernels/tiling/tiling.h"

namespace samebits {

// These throw std::invalid_argument, naming the cause.
const OpSpec& SpecOf(const SamebitsCall& call);
Shape ShapeOf(const SamebitsInput& input);
Chip SimulatedChip(const SamebitsCall& call);

// A plan asks for a path that its op was not built with.
struct NoSuchKernel : std::logic_error {
  NoSuchKernel() : std::logic_error("The op has no kernel for this plan. Please report this.") {}
};

struct Job {
  // Throws std::invalid_argument, naming the cause. Only Job::CheckBuffers looks at the pointers.
  explicit Job(const SamebitsCall& call);
  void CheckBuffers() const;
  // Derives the output's shape and the three sizes from `shapes`. Call it after changing those.
  void Measure();

  uint64_t elements() const { return output_bytes / element_bytes; }
  Plan PlanFor(const Chip& chip) const {
    const float cycles = Ops::kSpecs[op].register_cycles[static_cast<uint32_t>(dtype)];
    return MakePlan(shapes[0], shapes[1], {element_bytes, cycles}, chip);
  }
  KernelId KernelFor(const Plan& plan) const { return {op, dtype, semantics, plan.path}; }

  uint32_t op;
  DType dtype;
  Semantics semantics;
  uint32_t element_bytes;
  Shape shapes[kInputs];
  uint8_t* inputs[kInputs];  // not const, because kernels take every tensor alike
  uint64_t input_bytes[kInputs];
  uint8_t* output;
  Shape output_shape;
  uint64_t output_bytes;
};

}  // namespace samebits

#endif  // KERNELS_RUNTIME_JOB_H_
