// Random shapes, types and chips through the C interface. A call must either be refused with a
// message, or give what the same op gives on operands that the host expanded. It must give that
// too when the output is one of the inputs.
//
// It makes 400 calls from seed 1, or goes on for $SAMEBITS_FUZZ_SECONDS from a seed that it prints.
#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>

#include "tests/kernels/calls.h"

namespace samebits {
namespace {

uint64_t aliased_calls = 0;

class Fuzzer {
 public:
  explicit Fuzzer(uint64_t seed) : random_(seed) {}

  // Returns whether the call was accepted.
  bool TryOne() {
    SamebitsCall call{Below(Ops::kCount),
                      Below(kDTypeCount),
                      Below(kSemanticsCount),
                      SAMEBITS_SIM,
                      {},
                      nullptr,
                      {},
                      {}};
    Shape shapes[2];
    DrawShapes(Broadcasts(call), shapes[0], shapes[1]);
    TestTensor x(shapes[0], call.dtype, Below(8));
    TestTensor y(shapes[1], call.dtype, Below(8));
    x.Randomize(random_);
    y.Randomize(random_);
    const SamebitsChip chip = DrawChip();
    SCOPED_TRACE(ToString(shapes[0]) + ToString(shapes[1]) + " on " +
                 std::to_string(chip.vector_cores) + " cores of " + std::to_string(chip.ub_bytes));

    SamebitsError error{};
    Shape shape(std::max(shapes[0].size(), shapes[1].size()));
    int32_t rank = 0;
    call = With(call, x, y, x);
    if (samebits_output_shape(&call, shape.data(), &rank, &error) != SAMEBITS_OK) {
      EXPECT_EQ(samebits_run(&call, &error), SAMEBITS_INVALID_ARGUMENT);
      return false;
    }
    shape.resize(rank);
    TestTensor all_x = x.BroadcastTo(shape);
    TestTensor all_y = y.BroadcastTo(shape);
    TestTensor expected(shape, call.dtype);
    const SamebitsCall plain = With(call, all_x, all_y, expected);
    const int plain_status = samebits_run(&plain, &error);

    for (const int32_t backend : {SAMEBITS_SIM, SAMEBITS_SIM_CHECKED}) {
      TestTensor z(shape, call.dtype, Below(8));
      call = With(call, x, y, z);
      call.backend = backend;
      call.chip = chip;
      if (samebits_run(&call, &error) != SAMEBITS_OK) {
        const std::string message = error.message;
        const bool no_such_chip = chip.vector_cores == 0 || chip.ub_bytes < 16384;
        EXPECT_TRUE(no_such_chip || plain_status != SAMEBITS_OK ||
                    message.find("merged axes") != std::string::npos)
            << message;
        return false;
      }
      EXPECT_EQ(z.Bits(), expected.Bits());
      EXPECT_TRUE(z.GuardsAreIntact());
      TryAliased(call, x, y, expected);
    }
    return true;
  }

 private:
  // TensorFlow lets the output take the place of an input of its size, and may give one tensor as
  // both inputs.
  void TryAliased(const SamebitsCall& call, TestTensor x, TestTensor y, TestTensor expected) {
    const bool is_one_input = x.shape() == y.shape() && Below(2) == 0;
    if (is_one_input) {
      y = x;
      const SamebitsCall apart = With(call, x, y, expected);
      ASSERT_EQ(samebits_run(&apart, nullptr), SAMEBITS_OK);
    }
    TestTensor& second = is_one_input ? x : y;
    TestTensor& output = Below(2) == 0 ? x : second;
    if (output.size() == expected.size()) {
      const SamebitsCall aliased = With(call, x, second, output);
      SamebitsError error{};
      ASSERT_EQ(samebits_run(&aliased, &error), SAMEBITS_OK) << error.message;
      EXPECT_EQ(output.Bits(), expected.Bits());
      EXPECT_TRUE(output.GuardsAreIntact());
      ++aliased_calls;
    }
  }

  int32_t Below(int32_t limit) { return static_cast<int32_t>(random_() % limit); }

  void DrawShapes(bool broadcasts, Shape& x, Shape& y) {
    int64_t room = int64_t{1} << (8 + Below(11));
    for (int32_t axes = Below(4) == 0 ? Below(12) : Below(4); axes > 0; --axes) {
      const int64_t round = (int64_t{1} << Below(15)) + Below(3) - 1;
      const int64_t sizes[] = {2 + Below(2), 1 + Below(20), 1 + Below(1000),
                               std::max<int64_t>(round, 1), 1 + Below(60000)};
      const int64_t size = Below(100) == 0 ? 0 : std::min(sizes[axes > 4 ? 0 : Below(5)], room);
      room = std::max<int64_t>(1, room / std::max<int64_t>(size, 1));
      const int32_t pattern = broadcasts ? Below(3) : 0;
      x.push_back(pattern == 1 ? 1 : size);
      y.push_back(pattern == 2 ? 1 : size + (Below(100) == 0 ? 1 : 0));
    }
    if (Below(2) == 0) {
      std::reverse(x.begin(), x.end());
      std::reverse(y.begin(), y.end());
    }
    if (Below(4) == 0) {
      y.erase(y.begin(), y.begin() + Below(static_cast<int32_t>(y.size()) + 1));
    }
  }

  SamebitsChip DrawChip() {
    const uint32_t cores[] = {1, 2, 8, 56, 64, 72, static_cast<uint32_t>(Below(200)), UINT32_MAX};
    const uint64_t ub_bytes[] = {253952,
                                 253952,
                                 16384,
                                 static_cast<uint64_t>(Below(40000)),
                                 static_cast<uint64_t>(Below(1 << 20)),
                                 UINT64_MAX};
    return {ub_bytes[Below(6)], random_() >> Below(64), cores[Below(8)]};
  }

  std::mt19937_64 random_;
};

TEST(Fuzz, FindsNothing) {
  const char* seconds = std::getenv("SAMEBITS_FUZZ_SECONDS");
  const auto end = std::chrono::steady_clock::now() +
                   std::chrono::seconds(seconds == nullptr ? 0 : std::stoi(seconds));
  const uint64_t first_seed = seconds == nullptr ? 1 : std::random_device()();
  uint64_t calls = 0;
  uint64_t accepted = 0;
  for (; !HasFailure() && (calls < 400 || std::chrono::steady_clock::now() < end); ++calls) {
    SCOPED_TRACE("seed " + std::to_string(first_seed + calls));
    samebits_set_sim_isa(calls % 3 == 0 ? "portable" : calls % 3 == 1 ? "avx2" : "avx512", nullptr);
    accepted += Fuzzer(first_seed + calls).TryOne() ? 1 : 0;
  }
  std::cout << calls << " calls from seed " << first_seed << ", " << accepted << " accepted\n";
  EXPECT_GT(accepted, calls / 2);
  EXPECT_GT(aliased_calls, calls / 2);
}

}  // namespace
}  // namespace samebits
