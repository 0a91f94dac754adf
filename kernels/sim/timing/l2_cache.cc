#include "kernels/sim/timing/l2_cache.h"

namespace samebits::sim {

void L2Cache::Access(Span span, bool writes, bool bypasses, Traffic& traffic) {
  const uint64_t sectors = (span.end - 1) / kSectorBytes - span.begin / kSectorBytes + 1;
  if (bypasses) {
    (writes ? traffic.written_back : traffic.memory_read) += sectors * kSectorBytes;
    return;
  }
  for (uint64_t at = span.begin / kSectorBytes * kSectorBytes; at < span.end;) {
    Line& line = pages_[at / kLineBytes / kPageLines][at / kLineBytes % kPageLines];
    if (line.sectors == 0) {
      resident_.push_back(&line);
    }
    line.dirty = line.dirty || writes;
    do {
      const auto sector = static_cast<uint8_t>(1U << (at % kLineBytes / kSectorBytes));
      traffic.memory_read += writes || (line.sectors & sector) != 0 ? 0 : kSectorBytes;
      line.sectors |= sector;
      at += kSectorBytes;
    } while (at < span.end && at % kLineBytes != 0);
    if (resident_.size() > capacity_) {
      traffic.written_back += resident_.front()->dirty ? kLineBytes : 0;
      *resident_.front() = {};
      resident_.pop_front();
    }
  }
  traffic.l2 += sectors * kSectorBytes;
}

}  // namespace samebits::sim
