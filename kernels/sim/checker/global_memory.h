// Checks on global memory, across all cores: bounds, races, and each output byte written once.
#ifndef KERNELS_SIM_CHECKER_GLOBAL_MEMORY_H_
#define KERNELS_SIM_CHECKER_GLOBAL_MEMORY_H_

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "kernels/sim/checker/pipe_order.h"

namespace samebits::sim {

// Spans are host addresses. A method that finds a broken rule throws a Violation.
class GlobalMemory {
 public:
  GlobalMemory(std::vector<Span> inputs, Span output)
      : inputs_(std::move(inputs)), output_(output) {}

  void Read(Span bytes, Span tensor, const Operation& operation, const PipeOrder& order);
  void Write(Span bytes, Span tensor, const Operation& operation, const PipeOrder& order);
  void CheckComplete() const;

  uint32_t CoreThatWrote(uint64_t output_offset) const;

 private:
  struct Use {
    Span bytes;
    uint32_t core;
    Operation operation;
  };

  // Uses by their first byte. Reads may overlap, so a search goes back by the longest one.
  struct Uses {
    void Add(const Use& use);
    std::vector<Use> Overlapping(Span bytes) const;

    std::multimap<uint64_t, Use> by_begin;
    uint64_t longest = 0;
  };

  void RequireOrder(const Use& earlier, const Operation& later, const PipeOrder& order,
                    const char* conflict) const;

  std::vector<Span> inputs_;
  Span output_;
  Uses writes_;
  Uses output_reads_;  // where an input shares the output's memory
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_CHECKER_GLOBAL_MEMORY_H_
