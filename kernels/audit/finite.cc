// Finds the NaNs and infinities of a tensor. An audit does that to the results of every op.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <iterator>

#include "kernels/runtime/parallel_for.h"
#include "kernels/runtime/samebits.h"

namespace samebits::audit {
namespace {

using Narrow16 = int16_t __attribute__((vector_size(16)));
using Narrow32 = int32_t __attribute__((vector_size(16)));
using Wide16 = int16_t __attribute__((vector_size(32)));
using Wide32 = int32_t __attribute__((vector_size(32)));

constexpr uint64_t kPieceBytes = 1 << 18;

// The largest of the lanes, of which only the bits of `mask` count.
template <typename Lanes, typename Lane>
[[gnu::always_inline]] inline int32_t LargestLane(const uint8_t* data, uint64_t bytes,
                                                  uint64_t mask) {
  Lanes masks;
  for (size_t at = 0; at < sizeof(Lanes); at += sizeof(mask)) {
    std::memcpy(reinterpret_cast<char*>(&masks) + at, &mask, sizeof(mask));
  }
  Lanes largest{};
  std::memcpy(&largest, data + bytes - bytes % sizeof(Lanes), bytes % sizeof(Lanes));
  largest &= masks;
  for (; bytes >= sizeof(Lanes); bytes -= sizeof(Lanes), data += sizeof(Lanes)) {
    Lanes lanes;
    std::memcpy(&lanes, data, sizeof(Lanes));
    lanes &= masks;
    largest = lanes > largest ? lanes : largest;
  }
  Lane all[sizeof(Lanes) / sizeof(Lane)];
  std::memcpy(all, &largest, sizeof(all));
  return *std::max_element(std::begin(all), std::end(all));
}

#ifdef __x86_64__
[[gnu::target("avx2")]] int32_t LargestWithAvx2(const uint8_t* data, uint64_t bytes, uint64_t mask,
                                                bool has_16_bits) {
  return has_16_bits ? LargestLane<Wide16, int16_t>(data, bytes, mask)
                     : LargestLane<Wide32, int32_t>(data, bytes, mask);
}
#endif

int32_t Largest(const uint8_t* data, uint64_t bytes, uint64_t mask, bool has_16_bits) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return LargestWithAvx2(data, bytes, mask, has_16_bits);
  }
#endif
  return has_16_bits ? LargestLane<Narrow16, int16_t>(data, bytes, mask)
                     : LargestLane<Narrow32, int32_t>(data, bytes, mask);
}

template <typename Bits>
void Classify(const SamebitsFloats& floats, uint8_t* classes) {
  constexpr auto kMagnitude = static_cast<Bits>(static_cast<Bits>(~Bits{0}) >> 1);
  const auto infinity =
      static_cast<Bits>(kMagnitude >> floats.fraction_bits << floats.fraction_bits);
  const auto* const values = static_cast<const Bits*>(floats.data);
  std::transform(values, values + floats.elements, classes, [&](Bits value) {
    const Bits magnitude = value & kMagnitude;
    const uint8_t if_infinite =
        value == magnitude ? SAMEBITS_PLUS_INFINITY : SAMEBITS_MINUS_INFINITY;
    return magnitude < infinity    ? uint8_t{0}
           : magnitude == infinity ? if_infinite
                                   : uint8_t{SAMEBITS_NAN};
  });
}

}  // namespace
}  // namespace samebits::audit

int32_t samebits_largest_exponent(const SamebitsFloats* floats, SamebitsThreads threads) {
  using samebits::audit::kPieceBytes;
  const uint64_t bytes = floats->elements * floats->bits / 8;
  const uint64_t ones =
      ~uint64_t{0} / (~uint64_t{0} >> (64 - floats->bits));  // a 1 in each element
  const uint64_t exponents = (ones << (floats->bits - 1)) - (ones << floats->fraction_bits);
  std::atomic<int32_t> largest{0};
  const auto look = [&](uint64_t begin, uint64_t end) {
    const auto* const start = static_cast<const uint8_t*>(floats->data) + begin * kPieceBytes;
    const uint64_t size = std::min(end * kPieceBytes, bytes) - begin * kPieceBytes;
    const int32_t found = samebits::audit::Largest(start, size, exponents, floats->bits == 16);
    for (int32_t seen = largest; seen < found && !largest.compare_exchange_weak(seen, found);) {
    }
  };
  if (bytes != 0) {
    samebits::ParallelFor(threads, (bytes + kPieceBytes - 1) / kPieceBytes, kPieceBytes / 2, look);
  }
  return largest >> floats->fraction_bits % 32;  // A float64's exponent is in its upper half.
}

int32_t samebits_are_finite(const SamebitsFloats* floats, SamebitsThreads threads) {
  const int32_t all_set = (1 << (floats->bits - 1 - floats->fraction_bits)) - 1;
  return static_cast<int32_t>(floats->elements == 0 ||
                              samebits_largest_exponent(floats, threads) != all_set);
}

void samebits_classify(const SamebitsFloats* floats, uint8_t* classes) {
  using samebits::audit::Classify;
  const auto classify = floats->bits == 16   ? Classify<uint16_t>
                        : floats->bits == 32 ? Classify<uint32_t>
                                             : Classify<uint64_t>;
  classify(*floats, classes);
}
