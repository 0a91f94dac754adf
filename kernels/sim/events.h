// What a kernel does, as the checker and the timing model see it.
#ifndef KERNELS_SIM_EVENTS_H_
#define KERNELS_SIM_EVENTS_H_

#include <cstdint>
#include <vector>

namespace samebits::sim {

constexpr uint32_t kVectorBytes = 256;
constexpr uint32_t kDataBlockBytes = 32;

// A line of kernel source. As a default argument, it is the line of the call.
struct Site {
  constexpr Site(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}
  const char* file;
  int line;
};

enum class Pipe : uint8_t { kLoad, kVector, kStore, kAll };
constexpr uint32_t kPipes = 3;

struct Span {
  uint64_t begin;
  uint64_t end;
  bool Contains(Span inner) const { return begin <= inner.begin && inner.end <= end; }
  bool Overlaps(Span other) const { return begin < other.end && other.begin < end; }
};

// The two ends of a transfer.
struct Endpoints {
  uint8_t* global;
  Span global_tensor;  // as host addresses; everything if the kernel gave no size
  uint64_t local;      // an address in the unified buffer
  Span local_tensor;
  uint32_t element_bytes;
  bool bypass_l2;
};

// DataCopy and DataCopyPad. Gaps lie between one block's end and the next one's start.
struct Transfer {
  Endpoints ends;
  bool is_store;
  uint32_t block_count;
  uint32_t block_bytes;
  int64_t global_gap_bytes;
  int64_t local_gap_blocks;

  uint64_t PaddedBytes() const {
    return (uint64_t{block_bytes} + kDataBlockBytes - 1) / kDataBlockBytes * kDataBlockBytes;
  }
  uint64_t LocalAt(uint32_t block) const {
    return ends.local +
           block * (PaddedBytes() + static_cast<uint64_t>(local_gap_blocks) * kDataBlockBytes);
  }
  uint8_t* GlobalAt(uint32_t block) const {
    return ends.global + block * (block_bytes + global_gap_bytes);
  }
};

// A load by NDDMA. Axis 0 is innermost, unused axes have size 1, and strides count elements.
struct NdTransfer {
  static constexpr uint32_t kAxes = 5;
  Endpoints ends;
  uint32_t sizes[kAxes];
  uint64_t global_strides[kAxes];
  uint32_t local_strides[kAxes];

  uint64_t Elements() const {
    uint64_t count = 1;
    for (const uint32_t size : sizes) {
      count *= size;
    }
    return count;
  }
  // In bytes, from the first element to just past the last.
  template <typename Stride>
  uint64_t Reach(const Stride (&strides)[kAxes]) const {
    uint64_t last = 0;
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      last += (sizes[axis] - uint64_t{1}) * strides[axis];
    }
    return (last + 1) * ends.element_bytes;
  }
};

struct Sync {
  enum Kind : uint8_t { kLock, kUnlock, kSetFlag, kWaitFlag, kBarrier };
  Kind kind;
  Pipe pipe;   // the pipe that executes it
  Pipe other;  // for a flag, the pipe at its other end
  int32_t id;
};

struct VectorCall {
  const void* function;
  std::vector<uint64_t> pointers;  // addresses in the unified buffer; null ones are left out
  std::vector<uint64_t> scalars;
};

// Register instructions, by what they cost.
enum class Instruction : uint8_t { kFullRate, kHalfRate, kQuarterRate, kLoad, kGather, kStore };

struct VectorAccess {
  Span span;
  uint64_t base;  // the address that must be aligned
  uint32_t alignment;
  bool is_store;
  // A store is ordered after the load that last filled the register it stores.
  bool follows_own_load;
};

// What the vendor leaves undocumented or contradictory.
enum class Unknown : uint8_t {
  kSaturationDefault,
  kSubnormalInputs,
  kNanPayload,
  kLastBitIsLow,  // or else high, if it is off at all
  kLastBit,
  kPadding,
  kFreshBuffer,
};
constexpr uint32_t kUnknowns = 7;

// Gets every call of a kernel that was compiled with SAMEBITS_SIM_OBSERVED, one core after another.
class Observer {
 public:
  virtual ~Observer() = default;

  // False if the observer wants calls only: then nothing is moved or computed.
  virtual bool NeedsData() const = 0;
  virtual void OnCoreStart() = 0;
  virtual void OnCoreEnd() = 0;
  // It is up to the observer to carry these two out.
  virtual void OnTransfer(const Transfer& transfer, Site site) = 0;
  virtual void OnNdTransfer(const NdTransfer& transfer, Site site) = 0;
  virtual void OnSync(Sync sync, Site site) = 0;
  // False skips the function and OnVectorReturn.
  virtual bool OnVectorCall(const VectorCall& call) = 0;
  virtual void OnVectorReturn() = 0;

  virtual void OnInstruction(Instruction /*instruction*/, Site /*site*/) {}
  virtual void OnVectorAccess(const VectorAccess& /*access*/, Site /*site*/) {}
  virtual void OnLocalTensor(Span /*span*/, Site /*site*/) {}
  virtual void OnMemoryBarrier(bool /*after_stores*/, bool /*before_stores*/) {}
  virtual void OnUninitializedIndex(Site /*site*/) {}
  virtual void OnNdCacheRefresh() {}
  virtual void OnStateReset() {}
  // Picks one of the two ways in which the chip might behave.
  virtual bool Guess(Unknown /*unknown*/, Site /*site*/) { return false; }
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_EVENTS_H_
