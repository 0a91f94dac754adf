// Finds the NaNs and infinities of a tensor. An audit does that to every result of every op.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "kernels/runtime/parallel_for.h"
#include "kernels/runtime/samebits.h"

namespace samebits::audit {
namespace {

using Words = uint64_t __attribute__((vector_size(16)));
constexpr uint64_t kPieceBytes = 1 << 18;

// Adding 1 to an exponent carries into the sign only if the exponent has all its bits set.
bool AreFinite(const uint8_t* data, uint64_t bytes, const SamebitsFloats& floats) {
  const uint64_t lanes = ~uint64_t{0} / (~uint64_t{0} >> (64 - floats.bits));  // a 1 in each
  const uint64_t step = lanes << floats.fraction_bits;
  const uint64_t signs = lanes << (floats.bits - 1);
  Words carries{};
  const auto take = [&](const uint8_t* from) {
    Words words[4];
    std::memcpy(words, from, sizeof(words));
    carries |= (((words[0] & ~signs) + step) | ((words[1] & ~signs) + step)) |
               (((words[2] & ~signs) + step) | ((words[3] & ~signs) + step));
  };
  uint8_t last[4 * sizeof(Words)] = {};
  for (; bytes >= sizeof(last); bytes -= sizeof(last), data += sizeof(last)) {
    take(data);
  }
  std::copy_n(data, bytes, last);
  take(last);
  return ((carries[0] | carries[1]) & signs) == 0;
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
    if (!samebits::audit::AreFinite(start, size, *floats)) {
      are_finite = false;
    }
  };
  samebits::ParallelFor(threads, (bytes + kPieceBytes - 1) / kPieceBytes, kPieceBytes, look);
  return static_cast<int32_t>(are_finite);
}

void samebits_classify(const SamebitsFloats* floats, uint8_t* classes) {
  using samebits::audit::Classify;
  const auto classify = floats->bits == 16   ? Classify<uint16_t>
                        : floats->bits == 32 ? Classify<uint32_t>
                                             : Classify<uint64_t>;
  classify(*floats, classes);
}
