#include "tf_ops/causes.h"

#include <cstring>

#include "kernels/runtime/samebits.h"

namespace samebits_tf {
namespace {

// Explicit vectors, because the glue is built with little optimisation. A comparison gives -1 in
// the lanes where it holds.
constexpr int64_t kLanesBytes = 16;
using Lanes16 = int16_t __attribute__((vector_size(kLanesBytes)));
using Lanes32 = int32_t __attribute__((vector_size(kLanesBytes)));

template <typename Lanes, typename Bits>
CauseCounts CountInLanes(const char* tensorflow, const char* cann, int64_t bytes, Bits magnitude,
                         Bits min_normal) {
  const Lanes zero{};
  const Lanes magnitudes = zero + magnitude;
  const Lanes smallest = zero + min_normal;
  const Lanes largest = magnitudes - smallest;
  const Lanes infinity = largest + 1;
  Lanes different{};
  Lanes hidden{};
  Lanes created{};
  Lanes tiny{};
  Lanes zeros{};
  for (int64_t at = 0; at < bytes; at += kLanesBytes) {
    Lanes a;
    Lanes b;
    if (at + kLanesBytes <= bytes) {
      std::memcpy(&a, tensorflow + at, kLanesBytes);
      std::memcpy(&b, cann + at, kLanesBytes);
    } else {
      Lanes tails[2] = {};
      std::memcpy(&tails[0], tensorflow + at, bytes - at);
      std::memcpy(&tails[1], cann + at, bytes - at);
      a = tails[0];
      b = tails[1];
    }
    const Lanes a_size = a & magnitudes;
    const Lanes b_size = b & magnitudes;
    const Lanes differs = ~((a == b) | ((a_size > infinity) & (b_size > infinity)));
    different -= differs;
    hidden -= (a_size > largest) & ~(b_size > largest);
    created -= (b_size > largest) & ~(a_size > largest);
    tiny -= differs & ~((a_size > smallest) | (b_size > smallest));
    zeros -= differs & ((a_size | b_size) == zero);
  }
  const Lanes totals[kCauseCount] = {hidden, created, different - hidden - created - tiny,
                                     tiny - zeros, zeros};
  CauseCounts counts{};
  for (int cause = 0; cause < kCauseCount; ++cause) {
    for (size_t lane = 0; lane < kLanesBytes / sizeof(Bits); ++lane) {
      counts[cause] += totals[cause][lane];
    }
  }
  return counts;
}

}  // namespace

int64_t ElementBytes(int32_t dtype) {
  return dtype == SAMEBITS_FLOAT16 || dtype == SAMEBITS_BFLOAT16 ? 2 : 4;
}

CauseCounts CountCauses(int32_t dtype, const char* tensorflow, const char* cann, int64_t count) {
  const int64_t bytes = count * ElementBytes(dtype);
  if (ElementBytes(dtype) == 2) {
    const int16_t min_normal = dtype == SAMEBITS_FLOAT16 ? 0x0400 : 0x0080;
    return CountInLanes<Lanes16, int16_t>(tensorflow, cann, bytes, INT16_MAX, min_normal);
  }
  // Integers come this way too: the rule sets agree on them, so nothing is counted.
  return CountInLanes<Lanes32, int32_t>(tensorflow, cann, bytes, INT32_MAX, 0x00800000);
}

int64_t FirstWithCause(Cause cause, int32_t dtype, const char* tensorflow, const char* cann,
                       int64_t count) {
  int64_t first = 0;
  while (count > 1) {
    const int64_t half = count / 2;
    const int64_t at = first * ElementBytes(dtype);
    if (CountCauses(dtype, tensorflow + at, cann + at, half)[cause] != 0) {
      count = half;
    } else {
      first += half;
      count -= half;
    }
  }
  return first;
}

}  // namespace samebits_tf
