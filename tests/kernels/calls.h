// Calls through the C interface, on tensors that have guard bytes round them.
#ifndef TESTS_KERNELS_CALLS_H_
#define TESTS_KERNELS_CALLS_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/ops/op_list.h"
#include "kernels/runtime/samebits.h"
#include "kernels/tiling/shapes.h"

namespace samebits {

template <typename Op>
int32_t IndexOf() {
  const auto is_it = [](const OpSpec& spec) { return std::string(spec.name) == Op::kSpec.name; };
  return std::find_if(Ops::kSpecs, Ops::kSpecs + Ops::kCount, is_it) - Ops::kSpecs;
}

inline bool Broadcasts(const SamebitsCall& call) {
  return Ops::kSpecs[call.op].shapes == ShapeRule::kBroadcast;
}

inline std::string Describe(const SamebitsCall& call) {
  return std::string(Ops::kSpecs[call.op].name) + " " + kDTypeNames[call.dtype] + " " +
         kSemanticsNames[call.semantics];
}

// A call with no tensors yet, for each op in the list, each of its types and each rule set that has
// a kernel of its own.
inline std::vector<SamebitsCall> EveryKernel(int32_t backend = SAMEBITS_SIM) {
  std::vector<SamebitsCall> calls;
  for (int32_t op = 0; op < int32_t{Ops::kCount}; ++op) {
    for (int32_t dtype = 0; dtype < int32_t{kDTypeCount}; ++dtype) {
      for (const int32_t semantics : {SAMEBITS_TENSORFLOW, SAMEBITS_CANN, SAMEBITS_XLA}) {
        const auto rules = static_cast<Semantics>(semantics);
        if (HasType(Ops::kSpecs[op], static_cast<DType>(dtype)) &&
            KernelRules(Ops::kSpecs[op], rules) == rules) {
          calls.push_back({op, dtype, semantics, backend, {}, nullptr, {}, {}});
        }
      }
    }
  }
  return calls;
}

// A SamebitsThreads::parallel_for whose pool is an int that counts its calls.
inline void ThreadForEachUnit(void* calls, int64_t count, int64_t /*unit_bytes*/, SamebitsWork work,
                              void* argument) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int64_t unit = 0; unit < count; ++unit) {
    threads.emplace_back(work, argument, unit, unit + 1);
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  ++*static_cast<int*>(calls);
}

class TestTensor {
 public:
  // `skew` bytes off any alignment.
  TestTensor(Shape shape, int32_t dtype, size_t skew = 0)
      : shape_(std::move(shape)),
        dtype_(dtype),
        width_(kDTypeBytes[dtype]),
        begin_(kGuardBytes + skew),
        memory_(begin_ + size() * width_ + kGuardBytes, kGuard) {}

  const Shape& shape() const { return shape_; }
  size_t size() const { return ElementCount(shape_); }
  uint8_t* data() { return memory_.data() + begin_; }
  SamebitsInput AsInput() { return {data(), shape_.data(), static_cast<int32_t>(shape_.size())}; }

  uint32_t Get(size_t index) const {
    uint32_t bits = 0;
    std::memcpy(&bits, &memory_[begin_ + index * width_], width_);
    return bits;
  }
  void Set(size_t index, uint32_t bits) { std::memcpy(data() + index * width_, &bits, width_); }

  // Random bits, with some zeros of either sign.
  void Randomize(std::mt19937_64& random) {
    for (size_t i = 0; i < size(); ++i) {
      const uint64_t draw = random();
      Set(i, static_cast<uint32_t>(draw >> 61 == 0 ? draw & 1U << (8 * width_ - 1) : draw));
    }
  }

  // The bits, with one pattern for every NaN.
  std::vector<uint32_t> Bits() const {
    constexpr uint32_t kInfinity[] = {0x7F800000, 0x7C00, 0x7F80, UINT32_MAX};
    std::vector<uint32_t> bits(size());
    for (size_t i = 0; i < bits.size(); ++i) {
      const bool nan = (Get(i) & ~(1U << (8 * width_ - 1))) > kInfinity[dtype_];
      bits[i] = nan ? UINT32_MAX : Get(i);
    }
    return bits;
  }

  bool GuardsAreIntact() const {
    const auto intact = [](uint8_t byte) { return byte == kGuard; };
    return std::all_of(memory_.data(), memory_.data() + begin_, intact) &&
           std::all_of(memory_.end() - kGuardBytes, memory_.end(), intact);
  }

  TestTensor BroadcastTo(const Shape& shape) const {
    TestTensor expanded(shape, dtype_);
    for (size_t i = 0, count = expanded.size(); i < count; ++i) {
      size_t source = 0;
      size_t stride = 1;
      size_t rest = i;
      for (size_t back = 1; back <= std::min(shape_.size(), shape.size()); ++back) {
        const size_t own = shape_[shape_.size() - back];
        source += rest % shape[shape.size() - back] % own * stride;
        rest /= shape[shape.size() - back];
        stride *= own;
      }
      expanded.Set(i, Get(source));
    }
    return expanded;
  }

 private:
  static constexpr uint8_t kGuard = 0xA5;
  static constexpr ptrdiff_t kGuardBytes = 512;

  Shape shape_;
  int32_t dtype_;
  size_t width_;
  size_t begin_;
  std::vector<uint8_t> memory_;
};

inline SamebitsCall With(SamebitsCall call, TestTensor& x, TestTensor& y, TestTensor& z) {
  call.inputs[0] = x.AsInput();
  call.inputs[1] = y.AsInput();
  call.output = z.data();
  return call;
}

}  // namespace samebits

#endif  // TESTS_KERNELS_CALLS_H_
