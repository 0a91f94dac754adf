#include "kernels/audit/causes.h"

#include <cstring>

#include "kernels/runtime/samebits.h"

namespace samebits::audit {
namespace {

// Explicit vectors, because compilers do not vectorise these loops at -O2. A comparison gives -1 in
// the lanes where it holds.
constexpr int64_t kLanesBytes = 16;
using Lanes16 = int16_t __attribute__((vector_size(kLanesBytes)));
using Lanes32 = int32_t __attribute__((vector_size(kLanesBytes)));

// The lanes past the end of the data are zero.
template <typename Lanes>
Lanes Load(const uint8_t* data, int64_t bytes_left) {
  Lanes lanes{};
  if (bytes_left >= kLanesBytes) {  // A constant size makes this one instruction.
    std::memcpy(&lanes, data, kLanesBytes);
  } else {
    std::memcpy(&lanes, data, bytes_left);
  }
  return lanes;
}

template <typename Bits, typename Lanes>
int64_t SumOfLanes(const Lanes& lanes) {
  int64_t sum = 0;
  for (size_t lane = 0; lane < kLanesBytes / sizeof(Bits); ++lane) {
    sum += lanes[lane];
  }
  return sum;
}

// In a healthy run only zeros differ, and that takes a fraction of the work to count.
// Returns -1 if anything else differs. `bytes` is a multiple of kLanesBytes.
template <typename Lanes, typename Bits>
int64_t CountIfOnlyZerosDiffer(const uint8_t* baseline, const uint8_t* cann, int64_t bytes,
                               Bits magnitude) {
  const Lanes sign = ~(Lanes{} + magnitude);
  Lanes zeros{};
  Lanes others{};
  for (int64_t at = 0; at < bytes; at += kLanesBytes) {
    const Lanes a = Load<Lanes>(baseline + at, kLanesBytes);
    const Lanes b = Load<Lanes>(cann + at, kLanesBytes);
    // The baseline has -0 and CANN has +0. The reverse is rare enough for the slow way.
    const Lanes negative_zero = (a == sign) & (a != b);
    zeros -= negative_zero;
    others |= (a & ~negative_zero) ^ b;
  }
  return SumOfLanes<Bits>(others != Lanes{}) == 0 ? SumOfLanes<Bits>(zeros) : -1;
}

template <typename Lanes, typename Bits>
CauseCounts CountEveryCause(const uint8_t* baseline, const uint8_t* cann, int64_t bytes,
                            Bits magnitude, Bits min_normal) {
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
    const Lanes a = Load<Lanes>(baseline + at, bytes - at);
    const Lanes b = Load<Lanes>(cann + at, bytes - at);
    const Lanes a_size = a & magnitudes;
    const Lanes b_size = b & magnitudes;
    const Lanes differs = ~((a == b) | ((a_size > infinity) & (b_size > infinity)));
    different -= differs;
    hidden -= (a_size > largest) & ~(b_size > largest);
    created -= (b_size > largest) & ~(a_size > largest);
    tiny -= differs & ~((a_size > smallest) | (b_size > smallest));
    zeros -= differs & ((a_size | b_size) == zero);
  }
  return {SumOfLanes<Bits>(hidden), SumOfLanes<Bits>(created),
          SumOfLanes<Bits>(different - hidden - created - tiny), SumOfLanes<Bits>(tiny - zeros),
          SumOfLanes<Bits>(zeros)};
}

template <typename Lanes, typename Bits>
CauseCounts CountInLanes(const uint8_t* baseline, const uint8_t* cann, int64_t bytes,
                         Bits magnitude, Bits min_normal) {
  const int64_t whole = bytes / kLanesBytes * kLanesBytes;
  const int64_t zeros = CountIfOnlyZerosDiffer<Lanes>(baseline, cann, whole, magnitude);
  if (zeros < 0) {
    return CountEveryCause<Lanes>(baseline, cann, bytes, magnitude, min_normal);
  }
  CauseCounts counts =
      CountEveryCause<Lanes>(baseline + whole, cann + whole, bytes - whole, magnitude, min_normal);
  counts[kSignOfZero] += zeros;
  return counts;
}

}  // namespace

CauseCounts CountCauses(const Results& results) {
  const auto& [dtype, baseline, cann, elements] = results;
  const auto bytes = static_cast<int64_t>(elements * BytesOf(dtype));
  if (BytesOf(dtype) == 2) {
    const int16_t min_normal = dtype == DType::kFloat16 ? 0x0400 : 0x0080;
    return CountInLanes<Lanes16, int16_t>(baseline, cann, bytes, INT16_MAX, min_normal);
  }
  // Integers come this way too: the rule sets agree on them, so nothing is counted.
  return CountInLanes<Lanes32, int32_t>(baseline, cann, bytes, INT32_MAX, 0x00800000);
}

bool HasNonFinite(DType dtype, const uint8_t* data, uint64_t elements) {
  const int32_t fraction_bits = BytesOf(dtype) == 4 ? 23 : dtype == DType::kFloat16 ? 10 : 7;
  const SamebitsFloats floats{data, elements, static_cast<int32_t>(8 * BytesOf(dtype)),
                              fraction_bits};
  return samebits_are_finite(&floats, {}) == 0;
}

uint64_t FirstWithCause(Cause cause, const Results& results) {
  uint64_t first = 0;
  for (uint64_t count = results.elements; count > 1;) {
    const uint64_t half = count / 2;
    const uint64_t at = first * BytesOf(results.dtype);
    if (CountCauses({results.dtype, results.baseline + at, results.cann + at, half})[cause] != 0) {
      count = half;
    } else {
      first += half;
      count -= half;
    }
  }
  return first;
}

}  // namespace samebits::audit
