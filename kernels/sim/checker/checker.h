// The observer that enforces the chip's rules on one run of a kernel.
#ifndef KERNELS_SIM_CHECKER_CHECKER_H_
#define KERNELS_SIM_CHECKER_CHECKER_H_

#include <array>
#include <bitset>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/sim/checker/global_memory.h"
#include "kernels/sim/checker/local_memory.h"
#include "kernels/sim/checker/pipe_order.h"

namespace samebits::sim {

using Guesses = std::bitset<kUnknowns>;

class Checker : public Observer {
 public:
  Checker(std::vector<Span> inputs, Span output, Guesses guesses)
      : global_(std::move(inputs), output), guesses_(guesses) {}

  const GlobalMemory& global_memory() const { return global_; }
  bool HasMet(Unknown unknown) const;
  // The first line on that core that met this unknown.
  Site FirstUse(uint32_t core, Unknown unknown) const;

  bool NeedsData() const override { return true; }
  void OnCoreStart() override;
  void OnCoreEnd() override;
  void OnTransfer(const Transfer& transfer, Site site) override;
  void OnNdTransfer(const NdTransfer& transfer, Site site) override;
  void OnSync(Sync sync, Site site) override { core_->order.Synchronize(sync, site); }
  bool OnVectorCall(const VectorCall& call) override;
  void OnVectorReturn() override { core_->in_vector_function = false; }
  void OnInstruction(Instruction instruction, Site site) override;
  void OnVectorAccess(const VectorAccess& access, Site site) override;
  void OnLocalTensor(Span span, Site site) override;
  void OnMemoryBarrier(bool after_stores, bool before_stores) override {
    core_->local.Barrier(after_stores, before_stores);
  }
  void OnUninitializedIndex(Site site) override;
  void OnNdCacheRefresh() override { core_->nd_cache_is_fresh = true; }
  void OnStateReset() override { core_->state_was_reset = true; }
  bool Guess(Unknown unknown, Site site) override;

 private:
  struct CoreState {
    PipeOrder order;
    LocalMemory local{order};
    std::optional<Operation> vector_operation;
    Site last_site{"a kernel with no transfer", 0};
    uint64_t fresh_up_to = 0;  // the unified buffer is wiped only as far as tensors reach
    bool in_vector_function = false;
    bool state_was_reset = false;
    bool nd_cache_is_fresh = false;
  };

  Operation Issue(Pipe pipe, Site site);
  bool Guessed(Unknown unknown) const { return guesses_[static_cast<size_t>(unknown)]; }

  GlobalMemory global_;
  Guesses guesses_;
  std::optional<CoreState> core_;
  std::vector<std::array<std::optional<Site>, kUnknowns>> first_uses_;
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_CHECKER_CHECKER_H_
