#include "kernels/audit/conditions.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <string_view>

#include "kernels/audit/pieces.h"
#include "kernels/runtime/job.h"
#include "kernels/runtime/parallel_for.h"

namespace samebits::audit {
namespace {

// A size is the bits of a number's magnitude as a float32. The tests go by those, because
// TensorFlow's threads read a subnormal number as zero. Both sides keep float16's subnormal
// numbers, and as float32 those are normal.
using Size = int32_t;
constexpr Size Power(int exponent) { return (127 + exponent) << 23; }
constexpr Size kLeastNormal = Power(-126);
constexpr Size kLeastNan = Power(128) + 1;
constexpr Size kJustOverATenThousandth = 0x38D1B718;

constexpr bool IsNan(Size size) { return size >= kLeastNan; }
constexpr bool IsBelow(Size size, Size limit) { return size > 0 && size < limit; }

template <typename To, typename From>
To BitCast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(to));
  return to;
}

template <DType kType>
uint32_t BitsAt(const void* data, uint64_t index) {
  std::conditional_t<kType == DType::kFloat32, uint32_t, uint16_t> bits = 0;
  std::memcpy(&bits, static_cast<const uint8_t*>(data) + index * sizeof(bits), sizeof(bits));
  return bits;
}

template <DType kType>
Size SizeOf(uint32_t bits) {
  const auto size = static_cast<Size>(bits & (kType == DType::kFloat32 ? 0x7FFFFFFF : 0x7FFF));
  if constexpr (kType == DType::kFloat16) {
    const Size widened = (size << 13) + (size >= 0x7C00 ? 224 << 23 : 112 << 23);
    return size < 0x400 ? BitCast<Size>(static_cast<float>(size) * 0x1p-24F) : widened;
  }
  return kType == DType::kBfloat16 ? size << 16 : size;
}

struct Operands {
  Size x;
  Size y;
  Size z;
  Size least_whose_square_overflows;
};

bool Underflows(const Operands& in) {
  if (in.x == 0 || in.y == 0 || IsNan(in.x) || IsNan(in.y)) {
    return false;
  }
  const double product = double{BitCast<float>(in.x)} * BitCast<float>(in.y);
  return std::min(in.x, in.y) < kLeastNormal || (product < 0x1p-126 && product > 0x1p-150);
}

// It fails where a large factor brings a subnormal one, which TensorFlow reads as 0, into range.
bool ProductIsTiny(const Operands& in) {
  const Size small = std::min(in.x, in.y);
  const double value = small < kLeastNormal ? small * 0x1p-149 : BitCast<float>(small);
  return value * BitCast<float>(std::max(in.x, in.y)) <= 0x1p-126;
}

bool OnlyYIsNan(const Operands& in) { return IsNan(in.y) && !IsNan(in.x); }

struct Condition {
  std::string_view op;
  // It can be met only where some input is above 0 and below `low`, or is at least `high`.
  Size low;
  Size high;
  bool (*is_met)(const Operands&);
  bool (*is_tiny)(const Operands&) = nullptr;
};

constexpr Condition kConditions[] = {
    {"Mul", Power(-63), kLeastNan, Underflows, ProductIsTiny},
    {"Xlog1py", kJustOverATenThousandth, kLeastNan,
     [](const Operands& in) {
       return in.x == 0 ? IsNan(in.y) : !IsNan(in.x) && IsBelow(in.y, kJustOverATenThousandth);
     }},
    {"Sign", 1, kLeastNan, [](const Operands& in) { return IsNan(in.x); }},
    {"Xlogy", 1, kLeastNan, [](const Operands& in) { return in.x == 0 && IsNan(in.y); }},
    {"RsqrtGrad", 1, Power(8),
     [](const Operands& in) { return in.y == 0 && in.x >= in.least_whose_square_overflows; }},
    {"ClipByValue", 1, kLeastNan,
     [](const Operands& in) { return (IsNan(in.y) || IsNan(in.z)) && !IsNan(in.x); }},
    {"Maximum", 1, kLeastNan, OnlyYIsNan},
    {"Minimum", 1, kLeastNan, OnlyYIsNan},
    {"Xdivy", kLeastNormal, kLeastNan,
     [](const Operands& in) { return IsBelow(in.x, kLeastNormal) && in.y < kLeastNormal; }},
};

const Condition* ConditionOf(const char* op) {
  const auto* const found = std::find_if(std::begin(kConditions), std::end(kConditions),
                                         [&](const Condition& one) { return one.op == op; });
  return found == std::end(kConditions) ? nullptr : found;
}

using Words = uint32_t __attribute__((vector_size(16)));
using Halves = int16_t __attribute__((vector_size(16)));

Words WordsAt(const char* bytes) {
  Words words;
  std::memcpy(&words, bytes, sizeof(words));
  return words;
}

// It compares only the upper halves of sizes, whose minimum every x86 processor takes in one
// instruction. So it may also say yes for a size that is just on the right side of a limit.
template <DType kType>
bool MayHaveUnusualValue(const void* data, uint64_t at, uint64_t end, Size low, Size high) {
  // Adding this keeps the order of sizes as signed numbers, but makes 0 the largest.
  constexpr uint32_t kZeroLast = 0x7FFFFFFF;
  Halves least = Halves{} + INT16_MAX;
  Halves most{};
  const auto take = [&](Words sizes) {
    const auto shifted = (Halves)(sizes + kZeroLast);
    least = shifted < least ? shifted : least;
    most = (Halves)sizes > most ? (Halves)sizes : most;
  };
  for (; kType == DType::kFloat32 && at + 8 <= end; at += 8) {
    const char* const bytes = static_cast<const char*>(data) + at * sizeof(float);
    __builtin_prefetch(bytes + 2048);
    take(WordsAt(bytes) & 0x7FFFFFFF);
    take(WordsAt(bytes + sizeof(Words)) & 0x7FFFFFFF);
  }
  for (; at < end; ++at) {
    take(Words{} + static_cast<uint32_t>(SizeOf<kType>(BitsAt<kType>(data, at))));
  }
  const auto lowest = static_cast<int16_t>((static_cast<uint32_t>(low) + kZeroLast) >> 16);
  for (int upper = 1; upper < 8; upper += 2) {
    if (least[upper] <= lowest || most[upper] >= high >> 16) {
      return true;
    }
  }
  return false;
}

template <DType kType>
Hits Search(const SamebitsOtherCall& call, const Condition& condition) {
  Shape shape;
  for (int32_t i = 0; i < call.input_count; ++i) {
    shape = OutputShape(ShapeRule::kBroadcast, shape, ShapeOf(call.inputs[i]));
  }
  // For each axis of the result, innermost first, how far a step along it moves in each input.
  using Offsets = std::array<int64_t, std::size(SamebitsOtherCall{}.inputs)>;
  std::vector<Offsets> strides(shape.size());
  for (int32_t i = 0; i < call.input_count; ++i) {
    const SamebitsInput& input = call.inputs[i];
    int64_t stride = 1;
    for (int32_t axis = 0; axis < input.rank; ++axis) {
      const int64_t size = input.dims[input.rank - 1 - axis];
      strides[axis][i] = size == 1 ? 0 : stride;
      stride *= size;
    }
  }
  Hits hits;
  Offsets at{};
  Shape position(shape.size());
  for (uint64_t element = 0, count = ElementCount(shape); element < count; ++element) {
    const auto bits = [&](int32_t i) {
      return i < call.input_count ? BitsAt<kType>(call.inputs[i].data, at[i]) : 0;
    };
    const Operands operands{SizeOf<kType>(bits(0)), SizeOf<kType>(bits(1)), SizeOf<kType>(bits(2)),
                            Power(kType == DType::kFloat16 ? 8 : 64)};
    const bool is_met = condition.is_met(operands);
    const bool is_tiny = is_met && condition.is_tiny != nullptr && condition.is_tiny(operands);
    if (is_met && (++hits.elements == 1 || (hits.are_tiny && !is_tiny))) {
      hits.are_tiny = is_tiny;
      hits.first_index = Unravel(element, shape);
      hits.first_inputs = {bits(0), bits(1), bits(2)};
      hits.first_inputs.resize(call.input_count);
    }
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t size = shape[shape.size() - 1 - axis];
      const int64_t step = position[axis] + 1 < size ? 1 : 1 - size;
      position[axis] += step;
      for (size_t i = 0; i < at.size(); ++i) {
        at[i] += step * strides[axis][i];
      }
      if (step == 1) {
        break;
      }
    }
  }
  return hits;
}

}  // namespace

bool HasCondition(const char* op) { return ConditionOf(op) != nullptr; }

bool CouldMeetCondition(const SamebitsOtherCall& call) {
  constexpr std::array kByType{MayHaveUnusualValue<DType::kFloat32>,
                               MayHaveUnusualValue<DType::kFloat16>,
                               MayHaveUnusualValue<DType::kBfloat16>};
  const Condition* const condition = ConditionOf(call.op);
  constexpr uint64_t kPiece = 1 << 16;
  std::atomic<bool> could{false};
  for (int32_t i = 0; condition != nullptr && i < call.input_count; ++i) {
    const uint64_t count = ElementCount(ShapeOf(call.inputs[i]));
    ParallelFor(
        call.threads, (count + kPiece - 1) / kPiece, kPiece * sizeof(float),
        [&](uint64_t begin, uint64_t end) {
          if (kByType[call.dtype](call.inputs[i].data, begin * kPiece,
                                  std::min(end * kPiece, count), condition->low, condition->high)) {
            could = true;
          }
        });
  }
  return could;
}

Hits FindHits(const SamebitsOtherCall& call) {
  constexpr std::array kByType{Search<DType::kFloat32>, Search<DType::kFloat16>,
                               Search<DType::kBfloat16>};
  const Condition* const condition = ConditionOf(call.op);
  return condition == nullptr ? Hits{} : kByType[call.dtype](call, *condition);
}

}  // namespace samebits::audit
