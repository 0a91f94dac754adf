// Checks on one core's unified buffer: bounds, alignment and races.
#ifndef KERNELS_SIM_CHECKER_LOCAL_MEMORY_H_
#define KERNELS_SIM_CHECKER_LOCAL_MEMORY_H_

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/sim/checker/pipe_order.h"

namespace samebits::sim {

// A method that finds a broken rule throws a Violation.
class LocalMemory {
 public:
  explicit LocalMemory(const PipeOrder& order) : order_(order) {}

  void Declare(Span tensor, Site site);
  void Transfer(Span bytes, Span tensor, const Operation& operation);

  // A vector function may reach only the tensors that its arguments point into.
  void EnterVectorFunction(const VectorCall& call);
  void Access(const VectorAccess& access, const Operation& operation);
  void Barrier(bool after_stores, bool before_stores) {
    barriers_[after_stores][before_stores] = ++step_;
  }

 private:
  struct Use {
    Operation operation;
    uint64_t step = 0;  // orders the vector pipe's accesses and its LocalMemBars
  };

  struct Block {
    Use write;
    std::array<Use, kPipes> reads;
  };

  void Record(Span bytes, bool writes, bool follows_own_load, const Operation& operation);
  void RequireOrder(const Use& earlier, bool earlier_writes, const Operation& later,
                    bool later_writes) const;

  const PipeOrder& order_;
  std::vector<Span> tensors_;
  std::vector<Span> reachable_;
  std::vector<Block> blocks_;
  uint64_t step_ = 0;
  uint64_t barriers_[2][2] = {};
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_CHECKER_LOCAL_MEMORY_H_
