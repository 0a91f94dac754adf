#include "kernels/sim/checker/checked_run.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "kernels/sim/checker/checker.h"
#include "kernels/sim/checker/violation.h"

namespace samebits::sim {
namespace {

constexpr const char* kUnknownNames[kUnknowns] = {
    "the default of CTRL bit 48, which switches saturation off",
    "whether Compare and Cast flush subnormal inputs",
    "the sign and payload of a NaN",
    "which way the last bit of Div or Exp falls",
    "the last bit of Div or Exp",
    "the contents of a transfer's padding",
    "the contents of a fresh buffer",
};

Span SpanOf(Buffer buffer) {
  const auto begin = reinterpret_cast<uintptr_t>(buffer.data);
  return {begin, begin + buffer.bytes};
}

std::optional<uint64_t> FirstDifference(const std::vector<uint8_t>& expected, Buffer actual,
                                        Format format) {
  const auto is_nan = [&](const uint8_t* element) {
    uint32_t bits = 0;
    std::memcpy(&bits, element, format.bytes);
    return (bits & ~(1U << (format.bytes * 8 - 1))) > format.infinity;
  };
  for (uint64_t at = 0; at < actual.bytes; at += format.bytes) {
    const bool same = std::equal(actual.data + at, actual.data + at + format.bytes, &expected[at]);
    if (!same && !(is_nan(actual.data + at) && is_nan(&expected[at]))) {
      return at;
    }
  }
  return std::nullopt;
}

}  // namespace

void RunChecked(const Launch& launch, const std::vector<Buffer>& inputs, Buffer output,
                Format format) {
  std::vector<Span> input_spans(inputs.size());
  std::transform(inputs.begin(), inputs.end(), input_spans.begin(), SpanOf);
  const bool in_place = std::any_of(input_spans.begin(), input_spans.end(),
                                    [&](Span input) { return input.Overlaps(SpanOf(output)); });
  const std::vector<uint8_t> before(output.data, output.data + (in_place ? output.bytes : 0));

  const auto run = [&](Guesses guesses) {
    std::copy(before.begin(), before.end(), output.data);
    auto checker = std::make_unique<Checker>(input_spans, SpanOf(output), guesses);
    RunCores(launch, 0, launch.cores, checker.get());
    checker->global_memory().CheckComplete();
    return checker;
  };

  const bool has_a_last_bit = run(Guesses().set())->HasMet(Unknown::kLastBit);
  const std::vector<uint8_t> expected(output.data, output.data + output.bytes);
  const auto agrees = [&](Guesses guesses) {
    run(guesses);
    return !FirstDifference(expected, output, format);
  };
  const Guesses high = Guesses().set(static_cast<size_t>(Unknown::kLastBit));
  if ((!has_a_last_bit || agrees(high)) && agrees(Guesses())) {
    return;
  }
  // Take the guesses back one at a time: the step that changes the result names the cause.
  Guesses guesses = Guesses().set();
  for (uint32_t unknown = 0; unknown < kUnknowns; ++unknown) {
    const auto checker = run(guesses.reset(unknown));
    if (const auto offset = FirstDifference(expected, output, format)) {
      const uint32_t core = checker->global_memory().CoreThatWrote(*offset);
      throw Violation("undocumented", checker->FirstUse(core, static_cast<Unknown>(unknown)),
                      "output element " + std::to_string(*offset / format.bytes) + " depends on " +
                          kUnknownNames[unknown],
                      core);
    }
  }
  throw std::runtime_error(
      "sim-checked: two runs of the kernel differ. Did another thread change its inputs?");
}

}  // namespace samebits::sim
