// Lets the fast builds leave transfers out. On the chip a transfer is asynchronous, and all that
// counts is what a vector function sees and what global memory ends up with. So a load may only be
// noted, with the function reading global memory itself, and a function may wait for the store of
// its result, and then write there itself.
//
// That is done only if a transfer is one block, from the start of a LocalTensor. A vector function
// stays inside the LocalTensors that its arguments point into, which sim-checked enforces. So a
// block that covers the LocalTensor keeps it inside the block. A shorter load is left out too,
// where the global tensor goes on for the rest of the LocalTensor and no core writes it: the
// function then sees the tensor's next elements in place of padding. Every other transfer is made
// for real.
//
// The contract, for a kernel that runs under ScopedForwarding:
// - A buffer is either loaded and then only read, or filled by one vector function and stored once.
//   Nothing counts on what it held before that load or that function, or holds after that store.
// - Where an output is also an input, a function reads each element before it writes that element,
//   and no function reads the buffer afterwards.
// - A vector function's stores keep their whole register inside the LocalTensor, masked or not.
// The drivers keep it for every op, since an op sees only registers. sim-checked makes every
// transfer, and the fuzzer holds the two to the same bits.
#ifndef KERNELS_SIM_FORWARDING_H_
#define KERNELS_SIM_FORWARDING_H_

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "kernels/sim/core.h"

namespace samebits::sim {

// Never inlined: the builds for each instruction set share it, and it is called once for a tile.
class Forwarding {
 public:
  static constexpr uint32_t kMaxArguments = 16;
  using Thunk = void (*)(const uint64_t* words);

  explicit Forwarding(bool inputs_stay) : inputs_stay_(inputs_stay) {}

  // Bit n of `pointers` is set if word n points into the unified buffer.
  __attribute__((noinline)) void Defer(Thunk thunk, const uint64_t* words, uint32_t count,
                                       uint32_t pointers) {
    RunDeferred();
    thunk_ = thunk;
    pointers_ = pointers;
    std::memcpy(words_, words, count * sizeof(*words));
  }

  // Call it before anything else that the function could see or change.
  __attribute__((noinline)) void RunDeferred() {
    if (thunk_ == nullptr) {
      return;
    }
    // The newest loads are most often the function's own.
    for (uint32_t i = alias_count_; i > 0 && pointers_ != 0; --i) {
      Redirect(aliases_[i - 1]);
    }
    thunk_(words_);
    thunk_ = nullptr;
  }

  __attribute__((noinline)) void Submit(const Transfer& transfer) {
    const Alias alias{transfer.ends.local_tensor, transfer.ends.global};
    const uint64_t local_bytes = alias.local.end - alias.local.begin;
    const uint64_t global = reinterpret_cast<uintptr_t>(alias.global);
    const bool is_plain = transfer.block_count == 1 && transfer.ends.local == alias.local.begin;
    const bool is_whole = is_plain && transfer.block_bytes == local_bytes;
    const bool may_read_on = is_plain && inputs_stay_ &&
                             transfer.ends.global_tensor.Contains({global, global + local_bytes});
    const bool is_written_in_place =
        transfer.is_store && is_whole && thunk_ != nullptr && Redirect(alias);
    RunDeferred();
    Forget(alias.local);
    if (!transfer.is_store && (is_whole || may_read_on) && alias_count_ < kMaxAliases) {
      aliases_[alias_count_++] = alias;
    } else if (!is_written_in_place) {
      Move(transfer);
    }
  }

  // For a load of any other kind.
  __attribute__((noinline)) void Forget(Span local) {
    const auto overlaps = [&](const Alias& alias) { return alias.local.Overlaps(local); };
    alias_count_ = std::remove_if(aliases_, aliases_ + alias_count_, overlaps) - aliases_;
  }

 private:
  static constexpr uint32_t kMaxAliases = 16;

  // A buffer whose contents are in global memory instead.
  struct Alias {
    Span local;
    uint8_t* global;
  };

  // Returns whether the deferred function has a pointer into it.
  bool Redirect(const Alias& alias) {
    const uint64_t begin = reinterpret_cast<uintptr_t>(current_core.ub) + alias.local.begin;
    const uint32_t before = pointers_;
    for (uint32_t left = pointers_; left != 0; left &= left - 1) {
      const int i = __builtin_ctz(left);
      if (words_[i] - begin < alias.local.end - alias.local.begin) {
        words_[i] += reinterpret_cast<uintptr_t>(alias.global) - begin;
        pointers_ &= ~(1U << i);
      }
    }
    return pointers_ != before;
  }

  const bool inputs_stay_;
  Alias aliases_[kMaxAliases];
  uint32_t alias_count_ = 0;
  Thunk thunk_ = nullptr;
  uint64_t words_[kMaxArguments];
  uint32_t pointers_ = 0;
};

// For the run of one core. Pass true only if no input is also the output, and the kernel gives the
// size of each global tensor.
class ScopedForwarding {
 public:
  explicit ScopedForwarding(bool inputs_stay) : forwarding_(inputs_stay) {
    current_core.forwarding = &forwarding_;
  }
  ScopedForwarding(const ScopedForwarding&) = delete;
  ScopedForwarding& operator=(const ScopedForwarding&) = delete;
  ~ScopedForwarding() {
    forwarding_.RunDeferred();
    current_core.forwarding = nullptr;
  }

 private:
  Forwarding forwarding_;
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_FORWARDING_H_
