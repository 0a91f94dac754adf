// Records what each pipe of each core has to do, and what it must wait for. No data is moved.
#ifndef KERNELS_SIM_TIMING_TRACE_H_
#define KERNELS_SIM_TIMING_TRACE_H_

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "kernels/sim/checker/pipe_order.h"
#include "kernels/sim/timing/machine.h"

namespace samebits::sim {

struct Step {
  PipeOrder::Clock after;  // how many steps of each pipe must be over first
  double cycles;           // for which it occupies its pipe, if memory keeps up
  // The blocks of global memory that a transfer touches.
  uint64_t address;
  int64_t pitch;
  uint32_t block_bytes;
  uint16_t block_count;
  bool bypass_l2;
};

// For core c and pipe p, at index c * kPipes + p.
using Trace = std::vector<std::vector<Step>>;

class Tracer : public Observer {
 public:
  explicit Tracer(const Machine& machine) : machine_(machine) {}

  const Trace& trace() const { return trace_; }

  bool NeedsData() const override { return false; }
  void OnCoreStart() override;
  void OnCoreEnd() override {}
  void OnTransfer(const Transfer& transfer, Site site) override;
  void OnNdTransfer(const NdTransfer& transfer, Site site) override;
  void OnSync(Sync sync, Site site) override { order_.Synchronize(sync, site); }
  bool OnVectorCall(const VectorCall& call) override;
  void OnInstruction(Instruction instruction, Site site) override;
  void OnVectorReturn() override;

 private:
  // A vector function cannot branch on data, so its scalar arguments decide its time.
  using CallKey = std::tuple<const void*, std::vector<uint64_t>>;

  void Add(Pipe pipe, Step step);

  Machine machine_;
  Trace trace_;
  PipeOrder order_;
  std::map<CallKey, double> call_cycles_;
  CallKey call_;
  double arithmetic_cycles_ = 0;
  double buffer_cycles_ = 0;
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_TIMING_TRACE_H_
