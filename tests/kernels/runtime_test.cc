#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "kernels/sim/float_flags.h"
#include "tests/kernels/calls.h"
#include "tests/kernels/scalars.h"

namespace samebits {
namespace {

uint32_t Expected(const SamebitsCall& call, uint32_t x, uint32_t y) {
  if (call.dtype == SAMEBITS_INT32) {
    return x * y;
  }
  if (call.semantics == SAMEBITS_XLA) {
    const double feature = ScalarsOf(call.dtype, true).Decode(y);
    const Scalars keeping = ScalarsOf(call.dtype, false);
    const bool passes = feature > 0 && (feature < 6 || call.op == IndexOf<ReluGrad>());
    return passes ? keeping.Encode(keeping.Decode(x)) : 0;
  }
  const bool cpu = call.semantics == SAMEBITS_TENSORFLOW;
  const Scalars format = ScalarsOf(call.dtype, cpu);
  const double a = format.Decode(x);
  const double b = format.Decode(y);
  if (call.op == IndexOf<MulNoNan>()) {
    return b == 0 ? 0 : format.Encode(a * b);
  }
  if (call.op == IndexOf<Relu6Grad>()) {
    const bool inside = 0 < b && b < 6;
    return format.Encode(cpu ? a * (inside ? 1 : 0) : inside ? a : 0);
  }
  if (call.op == IndexOf<DivNoNan>()) {
    const Scalars flushing = ScalarsOf(call.dtype, true);
    return b == 0 ? 0 : flushing.Encode(flushing.Decode(x) / flushing.Decode(y));
  }
  if (call.op == IndexOf<ReluGrad>()) {
    return format.Encode(a * (b > 0 || (!cpu && std::isnan(b)) ? 1 : 0));
  }
  throw std::logic_error("State the rules of " + Describe(call) + " here.");
}

enum class Output : uint8_t { kOwn, kOverX, kOverY };

void ExpectRightBits(const SamebitsCall& call, const Shape& x_shape, const Shape& y_shape,
                     Output output = Output::kOwn,
                     sim::FloatFlags flags = sim::kDefaultFloatFlags) {
  SCOPED_TRACE(Describe(call) + " " + ToString(x_shape) + ToString(y_shape));
  std::mt19937_64 random(ElementCount(x_shape));
  const Shape shape = OutputShape(ShapeRule::kBroadcast, x_shape, y_shape);
  TestTensor x(x_shape, call.dtype, 1);
  TestTensor y(y_shape, call.dtype, 6);
  TestTensor own(shape, call.dtype, 3);
  x.Randomize(random);
  y.Randomize(random);
  const TestTensor all_x = x.BroadcastTo(shape);
  const TestTensor all_y = y.BroadcastTo(shape);
  std::vector<uint32_t> expected(own.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = Expected(call, all_x.Get(i), all_y.Get(i));
  }

  TestTensor& z = output == Output::kOwn ? own : output == Output::kOverX ? x : y;
  const SamebitsCall ready = With(call, x, y, z);
  SamebitsError error{};
  {
    const sim::ScopedFloatFlags callers(flags);
    ASSERT_EQ(samebits_run(&ready, &error), SAMEBITS_OK) << error.message;
    constexpr sim::FloatFlags kStatusBits = 0x3F;
    EXPECT_EQ(sim::GetFloatFlags() | kStatusBits, flags | kStatusBits);
  }
  EXPECT_EQ(z.Bits(), expected);
  EXPECT_TRUE(z.GuardsAreIntact());
}

class EveryIsa : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (samebits_set_sim_isa(GetParam(), nullptr) != SAMEBITS_OK) {
      GTEST_SKIP() << "This processor has no " << GetParam();
    }
    ASSERT_STREQ(samebits_sim_isa(), GetParam());
  }
};
INSTANTIATE_TEST_SUITE_P(Host, EveryIsa, testing::Values("portable", "avx2", "avx512"));

TEST_P(EveryIsa, FollowsTheRulesAtEverySizeRoundARegisterAndATile) {
  for (const SamebitsCall& call : EveryKernel()) {
    for (const int64_t size : {0, 1, 7, 63, 64, 65, 127, 128, 129, 2047, 2048, 2049, 20001}) {
      ExpectRightBits(call, {size}, {size});
    }
    ExpectRightBits(call, {1000}, {});
  }
}

TEST_P(EveryIsa, Broadcasts) {
  const Shape pairs[][2] = {{{301, 3}, {3}},    {{90, 70}, {90, 1}}, {{9, 653}, {653}},
                            {{9, 1}, {1, 500}}, {{7, 1, 5}, {9, 5}}, {{2, 9000}, {9000}}};
  for (const SamebitsCall& call : EveryKernel()) {
    for (const auto& pair : pairs) {
      if (samebits::Broadcasts(call)) {
        ExpectRightBits(call, pair[0], pair[1]);
        ExpectRightBits(call, pair[1], pair[0]);
      }
    }
  }
}

TEST_P(EveryIsa, IgnoresAndRestoresTheCallersFlags) {
  for (const SamebitsCall& call : EveryKernel()) {
    ExpectRightBits(call, {5000}, {5000}, Output::kOwn, sim::kFlushingFloatFlags);
  }
}

TEST(Runtime, WritesOverAnInput) {
  for (const int32_t backend : {SAMEBITS_SIM, SAMEBITS_SIM_CHECKED}) {
    for (SamebitsCall call : EveryKernel(backend)) {
      call.chip = {16384, 0, 2};
      ExpectRightBits(call, {9001}, {9001}, Output::kOverX);
      ExpectRightBits(call, {9001}, {9001}, Output::kOverY);
    }
  }
}

TEST(Runtime, SharesCoresAmongThreadsWhileOtherCallsRun) {
  std::vector<std::thread> callers;
  for (const int32_t backend :
       {SAMEBITS_SIM, SAMEBITS_SIM, SAMEBITS_SIM_CHECKED, SAMEBITS_SIM_CHECKED}) {
    callers.emplace_back([backend] {
      int pool_calls = 0;
      const SamebitsCall call{IndexOf<MulNoNan>(),
                              SAMEBITS_FLOAT32,
                              SAMEBITS_TENSORFLOW,
                              backend,
                              {},
                              nullptr,
                              {},
                              {ThreadForEachUnit, &pool_calls}};
      ExpectRightBits(call, {3000, 11}, {11});
      EXPECT_EQ(pool_calls, backend == SAMEBITS_SIM ? 1 : 0);
    });
  }
  for (std::thread& caller : callers) {
    caller.join();
  }
}

TEST(Runtime, NamesWhatIsWrongWithACall) {
  TestTensor x({4}, SAMEBITS_FLOAT32);
  const auto expect = [&](auto change, SamebitsStatus status, const char* text) {
    SamebitsCall call = With({}, x, x, x);
    change(call);
    SamebitsError error{};
    EXPECT_EQ(samebits_run(&call, &error), status);
    EXPECT_NE(std::string(error.message).find(text), std::string::npos) << error.message;
  };
  expect([](auto& call) { call.op = 99; }, SAMEBITS_INVALID_ARGUMENT, "no op number 99");
  expect([](auto& call) { call.dtype = -1; }, SAMEBITS_INVALID_ARGUMENT, "no type number -1");
  expect([](auto& call) { call.semantics = 3; }, SAMEBITS_INVALID_ARGUMENT, "no rule set");
  expect([](auto& call) { call.backend = 7; }, SAMEBITS_INVALID_ARGUMENT, "no backend");
  expect([](auto& call) { call.output = nullptr; }, SAMEBITS_INVALID_ARGUMENT, "no memory");
  expect([](auto& call) { call.inputs[1].rank = -1; }, SAMEBITS_INVALID_ARGUMENT, "negative rank");
  expect([](auto& call) { call.chip = {100, 0, 1}; }, SAMEBITS_INVALID_ARGUMENT, "100 bytes");
  expect([](auto& call) { call.backend = SAMEBITS_NPU; }, SAMEBITS_UNAVAILABLE, "samebits doctor");
  expect(
      [](auto& call) {
        call.op = IndexOf<Relu6Grad>();
        call.dtype = SAMEBITS_INT32;
      },
      SAMEBITS_INVALID_ARGUMENT, "Relu6Grad has no int32");
}

}  // namespace
}  // namespace samebits
