// Between registers and the unified buffer.
#ifndef KERNELS_SIM_ASCENDC_REG_MEMORY_H_
#define KERNELS_SIM_ASCENDC_REG_MEMORY_H_

#include "kernels/sim/ascendc/registers.h"

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

SAMEBITS_SIM_INLINE uint64_t UbAddress(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) - reinterpret_cast<uintptr_t>(current_core.ub);
}

// Where the checker keeps which of the bytes at `pointer` hold no data.
SAMEBITS_SIM_INLINE uint8_t* ShadowOf(const void* pointer) {
  return current_core.uninitialized + UbAddress(pointer);
}

SAMEBITS_SIM_INLINE void Touch(const void* base, Span bytes, uint32_t alignment,
                               const Register* stored, Site site) {
  const uint64_t address = UbAddress(base);
  const bool is_store = stored != nullptr;
  current_core.observer->OnVectorAccess({{address + bytes.begin, address + bytes.end},
                                         address,
                                         alignment,
                                         is_store,
                                         is_store && stored->LoadedFrom() == base},
                                        site);
}

template <typename V>
SAMEBITS_SIM_INLINE V Read(const void* memory, uint32_t index) {
  V value;
  const uint8_t* const place = static_cast<const uint8_t*>(memory) + size_t{index} * sizeof(V);
  std::memcpy(static_cast<void*>(&value), place, sizeof(V));
  return value;
}

// A forwarded buffer lies in global memory, where the next registers and the next tile follow it.
// This is only a hint to the host's cache: it reads nothing, and cannot fault.
template <bool kForStore>
SAMEBITS_SIM_INLINE void PrefetchAhead(const void* memory) {
  constexpr uint32_t kDistance = 2048;
  SAMEBITS_SIM_UNROLL
  for (uint32_t line = 0; line < kRegisterBytes; line += 64) {
    __builtin_prefetch(static_cast<const uint8_t*>(memory) + kDistance + line, kForStore);
  }
}

// How bytes in memory map to the lanes of a register.
enum class Spread : uint8_t { kWhole, kOneElement, kLowHalves };

template <typename Bits, Spread kSpread>
SAMEBITS_SIM_INLINE Chunk ReadChunk(const void* memory, uint32_t chunk) {
  if constexpr (kSpread == Spread::kWhole) {
    return Read<Chunk>(memory, chunk);
  } else if constexpr (kSpread == Spread::kOneElement) {
    return Splat(Read<Bits>(memory, 0));
  } else {
    return __builtin_convertvector(Read<HalfChunk>(memory, chunk), Chunk);
  }
}

template <Spread kSpread>
SAMEBITS_SIM_INLINE void WriteChunk(void* memory, uint32_t chunk, Chunk bits, Chunk active) {
  const Chunk blended = Blend(active, bits, ReadChunk<uint32_t, kSpread>(memory, chunk));
  if constexpr (kSpread == Spread::kWhole) {
    std::memcpy(static_cast<uint8_t*>(memory) + size_t{chunk} * kChunkBytes, &blended, kChunkBytes);
  } else {
    const auto packed = __builtin_convertvector(blended, HalfChunk);
    std::memcpy(static_cast<uint8_t*>(memory) + size_t{chunk} * sizeof(packed), &packed,
                sizeof(packed));
  }
}

// The lanes from the first active one to the last.
template <typename Lane>
inline Span ActiveLanes(const Mask& mask) {
  Lanes active;
  for (uint32_t c = 0; c < kChunks; ++c) {
    active.chunks[c] = mask.Active<Lane>(c);
  }
  uint32_t begin = 0;
  uint32_t end = kRegisterBytes / sizeof(Lane);
  while (begin < end && Read<Lane>(&active, end - 1) == 0) {
    --end;
  }
  while (begin < end && Read<Lane>(&active, begin) == 0) {
    ++begin;
  }
  return {begin, end};
}

// A window may reach past the data, which may be a tensor's in global memory. It cannot fault while
// it stays on the page of its first byte, and the lanes past the data are dropped.
SAMEBITS_SIM_INLINE bool StaysOnItsPage(const void* window, uint32_t bytes) {
  constexpr uint32_t kLeastPageBytes = 4096;
  return reinterpret_cast<uintptr_t>(window) % kLeastPageBytes <= kLeastPageBytes - bytes;
}

template <typename V>
__attribute__((no_sanitize("address", "thread"))) SAMEBITS_SIM_INLINE V
ReadWindow(const void* window, uint32_t index) {
  struct __attribute__((packed)) Unaligned {
    V value;
  };
  return static_cast<const Unaligned*>(window)[index].value;
}

// Inactive lanes read element 0, and the caller drops them.
template <typename Bits>
SAMEBITS_SIM_INLINE Chunk GatherChunk(const void* base, Chunk indices) {
  const auto index = (Vector<Bits>)indices;
#if defined(SAMEBITS_SIM_AVX512)
  // Broadcast patterns mostly stay within two host vectors, which one permutation can read.
  const Bits start = index[0];
  constexpr Bits kWindow = 2 * kChunkBytes / sizeof(Bits);
  const auto first = static_cast<Bits>(start > kWindow / 2 ? start - kWindow / 2 : 0);
  const auto relative = (__m512i)(index - first);
  const void* const window = static_cast<const Bits*>(base) + first;
  if (StaysOnItsPage(window, 2 * kChunkBytes) &&
      _mm512_test_epi32_mask(relative, (__m512i)Splat(static_cast<Bits>(-kWindow))) == 0) {
    const auto low = (__m512i)ReadWindow<Chunk>(window, 0);
    const auto high = (__m512i)ReadWindow<Chunk>(window, 1);
    return (Chunk)(sizeof(Bits) == 2 ? _mm512_permutex2var_epi16(low, relative, high)
                                     : _mm512_permutex2var_epi32(low, relative, high));
  }
#elif defined(SAMEBITS_SIM_AVX2)
  // Likewise, but within 8 elements. A short row that repeats lies within the first 8.
  const Bits first = index[kChunkBytes / sizeof(Bits) - 1] < 8 ? 0 : index[0];
  const auto relative = index - first;
  const void* const window = static_cast<const Bits*>(base) + first;
  if (StaysOnItsPage(window, kChunkBytes) &&
      _mm256_testz_si256((__m256i)relative, (__m256i)Splat(static_cast<Bits>(-8)))) {
    if constexpr (sizeof(Bits) == 2) {
      const auto twice = _mm256_broadcastsi128_si256((__m128i)ReadWindow<HalfChunk>(window, 0));
      return (Chunk)_mm256_shuffle_epi8(twice, (__m256i)(relative * 0x0202 + 0x0100));
    } else {
      return (Chunk)_mm256_permutevar8x32_epi32((__m256i)ReadWindow<Chunk>(window, 0),
                                                (__m256i)relative);
    }
  }
#endif
  Vector<Bits> values;
  SAMEBITS_SIM_UNROLL
  for (uint32_t lane = 0; lane < kChunkBytes / sizeof(Bits); ++lane) {
    values[lane] = Read<Bits>(base, index[lane]);
  }
  return (Chunk)values;
}

// In place.
template <typename Bits>
SAMEBITS_SIM_INLINE void GatherLanes(Lanes& indices, const void* base) {
  SAMEBITS_SIM_UNROLL
  for (Chunk& chunk : indices.chunks) {
    chunk = GatherChunk<Bits>(base, chunk);
  }
}

template <typename Bits>
inline void TouchGathered(const void* base, const Register& index, const Mask& mask, Site site) {
  Span elements{UINT32_MAX, 0};
  for (uint32_t c = 0; c < kChunks; ++c) {
    const auto active = (Vector<Bits>)mask.Active<Bits>(c);
    const auto undefined = (Vector<Bits>)index.Uninitialized(c);
    const auto indices = (Vector<Bits>)index.value.chunks[c];
    for (uint32_t lane = 0; lane < kChunkBytes / sizeof(Bits); ++lane) {
      if (active[lane] == 0) {
        continue;
      }
      if (undefined[lane] != 0) {
        current_core.observer->OnUninitializedIndex(site);
      }
      const uint64_t element = indices[lane];
      elements = {element < elements.begin ? element : elements.begin,
                  element < elements.end ? elements.end : element + 1};
    }
  }
  if (elements.end != 0) {
    Touch(base, {elements.begin * sizeof(Bits), elements.end * sizeof(Bits)}, kDataBlockBytes,
          nullptr, site);
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC::Reg {
inline namespace SAMEBITS_SIM_TARGET {

enum class LoadDist : uint8_t { DIST_NORM, DIST_BRC_B16, DIST_BRC_B32, DIST_UNPACK_B16 };
enum class StoreDist : uint8_t { DIST_NORM, DIST_PACK_B32 };
enum class MemType : uint8_t { VEC_STORE, VEC_LOAD };

// There is no mask: even for a tail, the plain form reads 256 bytes.
template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>
SAMEBITS_SIM_INLINE void LoadAlign(U& dstReg, __ubuf__ T* srcAddr, sim::Site site = {}) {
  using Bits = sim::BitsOf<Element<T, U>>;
  static_assert(
      dist == LoadDist::DIST_NORM || sizeof(T) == (dist == LoadDist::DIST_BRC_B32 ? 4 : 2),
      "The distribution must match the width of the elements");
  constexpr bool kBroadcasts = dist == LoadDist::DIST_BRC_B16 || dist == LoadDist::DIST_BRC_B32;
  constexpr sim::Spread kSpread = kBroadcasts                   ? sim::Spread::kOneElement
                                  : dist == LoadDist::DIST_NORM ? sim::Spread::kWhole
                                                                : sim::Spread::kLowHalves;
  if (!sim::Issue(sim::Instruction::kLoad, site)) {
    return;
  }
  if constexpr (sim::kObserved) {
    constexpr uint32_t kBytes =
        kBroadcasts ? sizeof(T) : sim::kRegisterBytes / (kSpread == sim::Spread::kWhole ? 1 : 2);
    sim::Touch(srcAddr, {0, kBytes}, kBroadcasts ? sizeof(T) : sim::kDataBlockBytes, nullptr, site);
  }
  if constexpr (kSpread == sim::Spread::kWhole) {
    sim::PrefetchAhead<false>(srcAddr);
  }
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    dstReg.Set(
        c, sim::ReadChunk<Bits, kSpread>(srcAddr, c),
        sim::kObserved ? sim::ReadChunk<Bits, kSpread>(sim::ShadowOf(srcAddr), c) : sim::Chunk{});
  }
  dstReg.SetLoadedFrom(srcAddr);
}

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>
SAMEBITS_SIM_INLINE void StoreAlign(__ubuf__ T* dstAddr, U& srcReg, MaskReg& mask,
                                    sim::Site site = {}) {
  constexpr bool kPacks = dist == StoreDist::DIST_PACK_B32;
  static_assert(!kPacks || sizeof(T) == 2, "DIST_PACK_B32 stores 16-bit elements");
  using Lane = std::conditional_t<kPacks, uint32_t, sim::BitsOf<Element<T, U>>>;
  constexpr sim::Spread kSpread = kPacks ? sim::Spread::kLowHalves : sim::Spread::kWhole;
  if (!sim::Issue(sim::Instruction::kStore, site)) {
    return;
  }
  if constexpr (sim::kObserved) {
    const sim::Span lanes = sim::ActiveLanes<Lane>(mask);
    sim::Touch(dstAddr, {lanes.begin * sizeof(T), lanes.end * sizeof(T)}, sim::kDataBlockBytes,
               &srcReg, site);
    if (lanes.begin == lanes.end) {
      return;
    }
  }
  sim::PrefetchAhead<true>(dstAddr);
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    sim::WriteChunk<kSpread>(dstAddr, c, srcReg.value.chunks[c], mask.Active<Lane>(c));
    if constexpr (sim::kObserved) {
      const sim::Chunk unsure = mask.Unsure<Lane>(c);
      sim::WriteChunk<kSpread>(sim::ShadowOf(dstAddr), c, srcReg.Uninitialized(c) | unsure,
                               mask.Active<Lane>(c) | unsure);
    }
  }
}

template <typename T0 = DefaultType, typename T1, typename T2 = DefaultType, typename T3,
          typename T4>
SAMEBITS_SIM_INLINE void Gather(T3& dstReg, __ubuf__ T1* baseAddr, T4& index, MaskReg& mask,
                                sim::Site site = {}) {
  using Bits = sim::BitsOf<T1>;
  static_assert(std::is_same_v<Element<T0, T3>, T1> && std::is_same_v<Element<T2, T4>, Bits>,
                "Gather reads the register's own type, by unsigned indices of the same width");
  if (!sim::Issue(sim::Instruction::kGather, site)) {
    return;
  }
  if constexpr (sim::kObserved) {
    sim::TouchGathered<Bits>(baseAddr, index, mask, site);
  }
  sim::Lanes values;
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    values.chunks[c] = index.value.chunks[c] & mask.Active<Bits>(c);
  }
  sim::Lanes undefined = sim::kObserved ? values : sim::Lanes{};
  if constexpr (sim::kObserved) {
    sim::GatherLanes<Bits>(undefined, sim::ShadowOf(baseAddr));
  }
  sim::GatherLanes<Bits>(values, baseAddr);
  SAMEBITS_SIM_UNROLL
  for (uint32_t c = 0; c < sim::kChunks; ++c) {
    sim::SetMasked<Bits>(dstReg, c, values.chunks[c], undefined.chunks[c], mask);
  }
}

template <MemType src, MemType dst>
SAMEBITS_SIM_INLINE void LocalMemBar() {
  if constexpr (sim::kObserved) {
    sim::current_core.observer->OnMemoryBarrier(src == MemType::VEC_STORE,
                                                dst == MemType::VEC_STORE);
  }
}

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace AscendC::Reg

#endif  // KERNELS_SIM_ASCENDC_REG_MEMORY_H_
