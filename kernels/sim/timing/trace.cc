#include "kernels/sim/timing/trace.h"

#include <algorithm>

namespace samebits::sim {

void Tracer::OnCoreStart() {
  order_ = {};
  trace_.resize(trace_.size() + kPipes);
}

void Tracer::Add(Pipe pipe, Step step) {
  step.after = order_.FinishedBefore(pipe);
  order_.Issue(pipe, {});
  trace_[trace_.size() - kPipes + static_cast<size_t>(pipe)].push_back(step);
}

void Tracer::OnTransfer(const Transfer& transfer, Site /*site*/) {
  if (transfer.block_count == 0 || transfer.block_bytes == 0) {
    return;
  }
  const double moving = static_cast<double>(transfer.PaddedBytes()) / machine_.core_bytes_per_cycle;
  const double cycles = std::max(machine_.transfer_issue,
                                 transfer.block_count * std::max(machine_.block_issue, moving));
  Add(transfer.is_store ? Pipe::kStore : Pipe::kLoad,
      {{},
       cycles,
       reinterpret_cast<uintptr_t>(transfer.ends.global),
       transfer.block_bytes + transfer.global_gap_bytes,
       transfer.block_bytes,
       static_cast<uint16_t>(transfer.block_count),
       transfer.ends.bypass_l2});
}

// Its own cache serves the repeats, so memory sees each byte once.
void Tracer::OnNdTransfer(const NdTransfer& transfer, Site /*site*/) {
  if (transfer.Elements() == 0) {
    return;
  }
  const auto bytes = static_cast<double>(transfer.Elements() * transfer.ends.element_bytes);
  const double cycles =
      machine_.nd_startup + bytes / (machine_.core_bytes_per_cycle * machine_.nd_relative_rate);
  Add(Pipe::kLoad, {{},
                    cycles,
                    reinterpret_cast<uintptr_t>(transfer.ends.global),
                    0,
                    static_cast<uint32_t>(transfer.Reach(transfer.global_strides)),
                    1,
                    transfer.ends.bypass_l2});
}

bool Tracer::OnVectorCall(const VectorCall& call) {
  call_ = {call.function, call.scalars};
  const auto known = call_cycles_.find(call_);
  if (known != call_cycles_.end()) {
    Add(Pipe::kVector, {{}, known->second, 0, 0, 0, 0, false});
    return false;
  }
  arithmetic_cycles_ = 0;
  buffer_cycles_ = 0;
  return true;
}

// Published: two instructions issue in a cycle, integer arithmetic has half the lanes and Div and
// Exp a quarter, and the buffer serves two loads a cycle, one store, or half a Gather.
void Tracer::OnInstruction(Instruction instruction, Site /*site*/) {
  switch (instruction) {
    case Instruction::kFullRate:
      arithmetic_cycles_ += 0.5;
      break;
    case Instruction::kHalfRate:
      arithmetic_cycles_ += 1;
      break;
    case Instruction::kQuarterRate:
      arithmetic_cycles_ += 2;
      break;
    case Instruction::kLoad:
      buffer_cycles_ += 0.5;
      break;
    case Instruction::kStore:
      buffer_cycles_ += 1;
      break;
    case Instruction::kGather:
      buffer_cycles_ += 2;
      break;
  }
}

void Tracer::OnVectorReturn() {
  const double cycles = machine_.vector_call + std::max(arithmetic_cycles_, buffer_cycles_);
  call_cycles_[call_] = cycles;
  Add(Pipe::kVector, {{}, cycles, 0, 0, 0, 0, false});
}

}  // namespace samebits::sim
