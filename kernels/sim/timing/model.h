// How long a kernel would take on a 950: a model, driven by the calls that the kernel makes.
#ifndef KERNELS_SIM_TIMING_MODEL_H_
#define KERNELS_SIM_TIMING_MODEL_H_

#include <cstdint>
#include <vector>

#include "kernels/sim/core.h"
#include "kernels/sim/timing/machine.h"

namespace samebits::sim {

// The model moves no data, so tensors need only addresses that do not overlap.
inline uint8_t* ImaginaryTensor(uint32_t number) {
  return reinterpret_cast<uint8_t*>(uint64_t{number + 1} << 44);
}

struct Prediction {
  double seconds;         // from launch until the last core ends; dirty lines may remain in L2
  double vector_seconds;  // for which the busiest vector pipe works
};

// The kernel must be compiled with SAMEBITS_SIM_OBSERVED. L2 starts with as much of `in_l2` as
// fits.
Prediction Predict(const Launch& launch, const Machine& machine,
                   const std::vector<Span>& in_l2 = {});

// Seconds, for any kernel that reads each input byte and writes each output byte once.
struct Bounds {
  double rated;   // all the bytes at memory's rated speed; L2 lets a kernel beat this
  double memory;  // what the bandwidth of memory and L2 allows
  double floor;   // that, with the best launch and the latencies that nothing can overlap
};

Bounds BoundsFor(uint64_t input_bytes, uint64_t output_bytes, bool inputs_in_l2, uint32_t cores,
                 const Machine& machine);

}  // namespace samebits::sim

#endif  // KERNELS_SIM_TIMING_MODEL_H_
