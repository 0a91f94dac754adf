// Which lines are in L2: write-back, fully associative, oldest out first. Lines fill by sectors.
#ifndef KERNELS_SIM_TIMING_L2_CACHE_H_
#define KERNELS_SIM_TIMING_L2_CACHE_H_

#include <array>
#include <cstdint>
#include <deque>
#include <unordered_map>

#include "kernels/sim/events.h"

namespace samebits::sim {

// In bytes.
struct Traffic {
  uint64_t l2 = 0;
  uint64_t memory_read = 0;
  uint64_t written_back = 0;
};

class L2Cache {
 public:
  explicit L2Cache(uint64_t bytes) : capacity_(bytes / kLineBytes) {}

  // Whoever takes a line pays for writing back the one that it pushes out. An access that bypasses
  // goes to memory even if its line is here.
  void Access(Span span, bool writes, bool bypasses, Traffic& traffic);

 private:
  static constexpr uint64_t kLineBytes = 512;
  static constexpr uint64_t kSectorBytes = 128;
  static constexpr uint64_t kPageLines = 4096;

  struct Line {
    uint8_t sectors = 0;  // a bit for each that is here
    bool dirty = false;
  };

  uint64_t capacity_;
  std::unordered_map<uint64_t, std::array<Line, kPageLines>> pages_;
  std::deque<Line*> resident_;
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_TIMING_L2_CACHE_H_
