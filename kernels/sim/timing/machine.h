// Every parameter of the timing model, with its source. See docs/internals/timing-model.md.
#ifndef KERNELS_SIM_TIMING_MACHINE_H_
#define KERNELS_SIM_TIMING_MACHINE_H_

#include <cstdint>

namespace samebits::sim {

// Times are in core cycles and rates in bytes a second, unless the name says otherwise.
struct Machine {
  // Published: the vendor's data_copy example and the platform file of the 64-core parts.
  double memory_rate = 1.6e12;
  double l2_rate = 5.2e12;
  uint64_t l2_bytes = uint64_t{128} << 20;
  double hertz = 1.65e9;

  // Published: a line through the times of an empty kernel on 1, 32 and 64 blocks.
  double launch_seconds = 1.2e-6;
  double launch_seconds_per_core = 15e-9;

  // Inferred from GE's own model: NDDMA's extra start-up, and its rate relative to a plain load.
  double nd_startup = 419 - 160;
  double nd_relative_rate = 7.61 / 11.83;

  // Fitted to the read with 128 bytes a transfer, and the read with 64 blocks of 128 bytes.
  double transfer_issue = 40;
  double block_issue = 9;
  // Fitted together to the Add on one core, and to the loads and the store of the trait example.
  // That store moves 107 bytes a cycle even with its latency, so 128 is the least likely width.
  double load_latency = 620;
  double store_latency = 125;
  double core_bytes_per_cycle = 128;
  // Fitted to the double-buffered Add: a byte written back costs memory as much as this many read.
  double write_back_cost = 1.4;
  // Fitted to the vector times of the Add, at two tile sizes.
  double vector_call = 30;
};

constexpr Machine k950PR{};
// Inferred: its platform file has 80 for the memory rate where the 950PR's has 31.
constexpr Machine k950DT{4.2e12};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_TIMING_MACHINE_H_
