// Finds the NaNs and infinities of a tensor. An audit does that to every result of every op.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/runtime/parallel_for.h"
#include "kernels/runtime/samebits.h"

namespace samebits::audit {
namespace {

using NarrowWords = uint64_t __attribute__((vector_size(16)));
using WideWords = uint64_t __attribute__((vector_size(32)));

constexpr uint64_t kPieceBytes = 1 << 18;
// A result is still in this core's cache, so another thread helps only with a large one.
constexpr uint64_t kPieceWorth = kPieceBytes / 4;

// Adding 1 to an exponent carries into the sign only if the exponent has all its bits set.
template <typename Words>
[[gnu::always_inline]] inline bool AreFinite(const uint8_t* data, uint64_t bytes,
                                             const SamebitsFloats& floats) {
  constexpr int kVectorBytes = sizeof(Words);
  const uint64_t lanes = ~uint64_t{0} / (~uint64_t{0} >> (64 - floats.bits));  // a 1 in each
  const uint64_t step = lanes << floats.fraction_bits;
  const uint64_t signs = lanes << (floats.bits - 1);
  Words carries{};
  Words words[2];
  for (; bytes >= sizeof(words); bytes -= sizeof(words), data += sizeof(words)) {
    std::memcpy(&words[0], data, kVectorBytes);
    std::memcpy(&words[1], data + kVectorBytes, kVectorBytes);
    carries |= ((words[0] & ~signs) + step) | ((words[1] & ~signs) + step);
  }
  uint64_t last[2 * kVectorBytes / 8] = {};
  std::copy_n(data, bytes, reinterpret_cast<uint8_t*>(last));
  uint64_t all = 0;
  for (int at = 0; at < 2 * kVectorBytes / 8; ++at) {
    all |= ((last[at] & ~signs) + step) | carries[at / 2];
  }
  return (all & signs) == 0;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] bool AreFiniteWithAvx2(const uint8_t* data, uint64_t bytes,
                                               const SamebitsFloats& floats) {
  return AreFinite<WideWords>(data, bytes, floats);
}
#endif

bool AreFiniteAtBest(const uint8_t* data, uint64_t bytes, const SamebitsFloats& floats) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return AreFiniteWithAvx2(data, bytes, floats);
  }
#endif
  return AreFinite<NarrowWords>(data, bytes, floats);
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

int32_t samebits_are_finite(const SamebitsFloats* floats, SamebitsThreads threads) {
  using samebits::audit::kPieceBytes;
  const uint64_t bytes = floats->elements * floats->bits / 8;
  std::atomic<bool> are_finite{true};
  const auto look = [&](uint64_t begin, uint64_t end) {
    const auto* const start = static_cast<const uint8_t*>(floats->data) + begin * kPieceBytes;
    const uint64_t size = std::min(end * kPieceBytes, bytes) - begin * kPieceBytes;
    if (!samebits::audit::AreFiniteAtBest(start, size, *floats)) {
      are_finite = false;
    }
  };
  samebits::ParallelFor(threads, (bytes + kPieceBytes - 1) / kPieceBytes,
                        samebits::audit::kPieceWorth, look);
  return static_cast<int32_t>(are_finite);
}

void samebits_classify(const SamebitsFloats* floats, uint8_t* classes) {
  using samebits::audit::Classify;
  const auto classify = floats->bits == 16   ? Classify<uint16_t>
                        : floats->bits == 32 ? Classify<uint32_t>
                                             : Classify<uint64_t>;
  classify(*floats, classes);
}
