#include "kernels/sim/checker/global_memory.h"

#include <algorithm>
#include <string>

#include "kernels/sim/checker/violation.h"

namespace samebits::sim {
namespace {

void RequireInside(Span bytes, Span tensor, Site site) {
  if (bytes.end < bytes.begin || !tensor.Contains(bytes)) {
    throw Violation("out-of-bounds", site,
                    "the transfer touches bytes " + ToString(bytes, tensor.begin) +
                        " of a global tensor of " + std::to_string(tensor.end - tensor.begin));
  }
}

}  // namespace

void GlobalMemory::Uses::Add(const Use& use) {
  by_begin.emplace(use.bytes.begin, use);
  longest = std::max(longest, use.bytes.end - use.bytes.begin);
}

std::vector<GlobalMemory::Use> GlobalMemory::Uses::Overlapping(Span bytes) const {
  std::vector<Use> found;
  auto use = by_begin.lower_bound(bytes.begin - std::min(longest, bytes.begin));
  for (; use != by_begin.end() && use->first < bytes.end; ++use) {
    if (use->second.bytes.Overlaps(bytes)) {
      found.push_back(use->second);
    }
  }
  return found;
}

void GlobalMemory::RequireOrder(const Use& earlier, const Operation& later, const PipeOrder& order,
                                const char* conflict) const {
  if (earlier.core != current_core.index) {
    throw Violation("core-race", later.site,
                    std::string("this core ") + conflict + " by core " +
                        std::to_string(earlier.core) + ", within " +
                        ToString(earlier.bytes, output_.begin) + " of the output");
  }
  order.Require(earlier.operation, later, conflict);
}

void GlobalMemory::Read(Span bytes, Span tensor, const Operation& operation,
                        const PipeOrder& order) {
  RequireInside(bytes, tensor, operation.site);
  if (std::none_of(inputs_.begin(), inputs_.end(),
                   [&](Span input) { return input.Contains(bytes); })) {
    throw Violation("out-of-bounds", operation.site,
                    "the load reads global memory outside every input");
  }
  if (bytes.Overlaps(output_)) {
    for (const Use& write : writes_.Overlapping(bytes)) {
      RequireOrder(write, operation, order, "reads bytes written");
    }
    output_reads_.Add({bytes, current_core.index, operation});
  }
}

void GlobalMemory::Write(Span bytes, Span tensor, const Operation& operation,
                         const PipeOrder& order) {
  RequireInside(bytes, tensor, operation.site);
  RequireInside(bytes, output_, operation.site);
  for (const Use& write : writes_.Overlapping(bytes)) {
    if (write.core != current_core.index) {
      RequireOrder(write, operation, order, "overwrites bytes written");
    }
    throw Violation("written-twice", operation.site,
                    "output bytes " + ToString(bytes, output_.begin) + " overlap " +
                        ToString(write.bytes, output_.begin) + ", which are written already");
  }
  for (const Use& read : output_reads_.Overlapping(bytes)) {
    RequireOrder(read, operation, order, "overwrites bytes read");
  }
  writes_.Add({bytes, current_core.index, operation});
}

void GlobalMemory::CheckComplete() const {
  // Bytes that were never written have no line of source, so the error names the store next to
  // them.
  Use neighbour{{}, 0, {Pipe::kStore, 0, {"a kernel with no store", 0}}};
  Span gap = output_;
  for (const auto& [begin, write] : writes_.by_begin) {
    if (begin == gap.begin || gap.begin == output_.begin) {
      neighbour = write;
    }
    if (begin != gap.begin) {
      gap.end = begin;
      break;
    }
    gap.begin = write.bytes.end;
  }
  if (gap.begin != gap.end) {
    throw Violation(
        "never-written", neighbour.operation.site,
        "no core writes output bytes " + ToString(gap, output_.begin) + ", next to this store",
        neighbour.core);
  }
}

uint32_t GlobalMemory::CoreThatWrote(uint64_t output_offset) const {
  const uint64_t address = output_.begin + output_offset;
  return writes_.Overlapping({address, address + 1}).at(0).core;
}

}  // namespace samebits::sim
