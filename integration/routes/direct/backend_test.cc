// The direct route's library, against the stand-in for ACL. No NPU takes part.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "integration/routes/direct/stand_in/controls.h"
#include "kernels/runtime/job.h"
#include "kernels/runtime/npu/npu.h"

namespace {

using samebits::Shape;
using stand_in::Held;
using stand_in::TheLog;
using stand_in::TheSettings;
using Counts = std::map<std::string, int>;

struct Outcome {
  int status;
  std::string message;

  testing::AssertionResult Is(int expected, const std::string& words = "") const {
    if (status == expected && message.find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "status " << status << ": " << message;
  }
};

template <typename Function, typename... Arguments>
Outcome Invoke(Function function, Arguments... arguments) {
  SamebitsError error{};
  const int status = function(arguments..., &error);
  return {status, error.message};
}

SamebitsCall CallFor(const Shape& x, const Shape& y) {
  SamebitsCall call{};
  call.inputs[0] = {nullptr, x.data(), static_cast<int32_t>(x.size())};
  call.inputs[1] = {nullptr, y.data(), static_cast<int32_t>(y.size())};
  return call;
}

// On fresh random bits each time, so that a stale buffer shows. A result must be the simulator's.
Outcome Compute(const Shape& x, const Shape& y, int op = 0, int dtype = 0, int semantics = 0) {
  static std::atomic<uint32_t> seed{0};
  std::mt19937 random(++seed);
  SamebitsCall call = CallFor(x, y);
  call.op = op;
  call.dtype = dtype;
  call.semantics = semantics;
  const samebits::Job job(call);
  std::vector<uint8_t> inputs[2];
  for (int i = 0; i < 2; ++i) {
    inputs[i].resize(job.input_bytes[i]);
    for (uint8_t& byte : inputs[i]) {
      byte = random() & 0xBFU;  // no NaN, whose bits differ between builds of the simulator
    }
    call.inputs[i].data = inputs[i].data();
  }
  std::vector<uint8_t> expected(job.output_bytes);
  call.output = expected.data();
  EXPECT_TRUE(Invoke(samebits_run, &call).Is(SAMEBITS_OK));

  std::vector<uint8_t> actual(job.output_bytes, 0xEE);
  call.output = actual.data();
  call.backend = SAMEBITS_NPU;
  const Outcome outcome = Invoke(samebits_run, &call);
  EXPECT_TRUE(outcome.status != SAMEBITS_OK || actual == expected);
  return outcome;
}

Outcome Small() { return Compute({3, 70}, {70}); }

Outcome Open() {
  SamebitsNpu npu{};
  return Invoke(samebits_npu_open, &npu);
}

Outcome Time(const Shape& shape) {
  const SamebitsCall call = CallFor(shape, shape);
  std::vector<double> seconds(2);
  const Outcome outcome =
      Invoke(samebits_npu_time, &call, SAMEBITS_HINTS_BY_SIZE, 2, seconds.data());
  // The stand-in's clock gives each launch a quarter of a millisecond.
  EXPECT_TRUE(outcome.status != SAMEBITS_OK || seconds == std::vector<double>(2, 0.00025));
  return outcome;
}

class Direct : public testing::Test {
 protected:
  void SetUp() override {
    unsetenv("ASCEND_DEVICE_ID");
    stand_in::Reset();
    samebits_attach_npu(samebits_npu_run);
  }
  void TearDown() override {
    samebits_npu_close();
    EXPECT_EQ(Held(), Counts{});
    stand_in::Reset();
  }
};

class Opened : public Direct {
 protected:
  void SetUp() override {
    Direct::SetUp();
    ASSERT_TRUE(Open().Is(SAMEBITS_OK));
    TheLog() = {};
  }
};

TEST_F(Opened, EveryKernelGivesTheSimulatorsBits) {
  int launches = 0;
  SamebitsOp op;
  for (int index = 0; samebits_op(index, &op) != 0; ++index) {
    for (uint32_t dtype = 0; dtype < samebits::kDTypeCount; ++dtype) {
      for (int semantics = 0; semantics < 2 && (op.dtypes >> dtype & 1U) != 0; ++semantics) {
        const Shape other = op.broadcasts != 0 ? Shape{41, 1, 5} : Shape{1};
        for (const Shape& y : {Shape{41, 97, 5}, Shape{}, other}) {
          EXPECT_TRUE(
              Compute({41, 97, 5}, y, index, static_cast<int>(dtype), semantics).Is(SAMEBITS_OK));
          ++launches;
        }
      }
    }
  }
  EXPECT_GT(launches, 0);
  EXPECT_EQ(TheLog().calls["launch"], launches);
}

TEST_F(Opened, TheOutputMayBeAnInput) {
  const Shape shape{2};
  float x[] = {2, 3};
  const float y[] = {5, 7};
  SamebitsCall call = CallFor(shape, shape);
  call.inputs[0].data = call.output = x;
  call.inputs[1].data = y;
  ASSERT_TRUE(Invoke(samebits_npu_run, &call).Is(SAMEBITS_OK));
  EXPECT_EQ(std::vector<float>(x, x + 2), (std::vector<float>{10, 21}));
}

TEST_F(Opened, EmptyAndInvalidJobsNeverReachAcl) {
  EXPECT_TRUE(Compute({0, 4}, {4}).Is(SAMEBITS_OK));
  EXPECT_TRUE(Time({0}).Is(SAMEBITS_INVALID_ARGUMENT, "nothing to time"));
  const Shape two{2};
  const Shape three{3};
  SamebitsCall call = CallFor(two, three);
  EXPECT_TRUE(Invoke(samebits_npu_run, &call).Is(SAMEBITS_INVALID_ARGUMENT, "[3]"));
  call = CallFor(two, two);
  EXPECT_TRUE(Invoke(samebits_npu_run, &call).Is(SAMEBITS_INVALID_ARGUMENT, "no memory"));
  EXPECT_EQ(TheLog().calls, Counts{});
}

TEST_F(Opened, BuffersAndTheContextAreReused) {
  for (const int64_t size : {1'000'000, 10, 999'999, 1'000'000}) {
    ASSERT_TRUE(Compute({size}, {size}).Is(SAMEBITS_OK));
  }
  EXPECT_EQ(TheLog().calls["aclrtMalloc"], 3);
  EXPECT_EQ(TheLog().calls["aclrtCreateContext"], 0);
  EXPECT_EQ(Held()["allocations"], 3);
}

TEST_F(Opened, TimingCopiesNothing) {
  EXPECT_TRUE(Time({1000}).Is(SAMEBITS_OK));
  EXPECT_EQ(TheLog().calls["aclrtMemcpy"], 0);
}

TEST_F(Opened, RunningOutOfMemoryIsAnErrorOnlyIfTheJobCannotFit) {
  TheSettings().memory_bytes = 12U << 20U;
  EXPECT_TRUE(Compute({1'000'000}, {1'000'000}).Is(SAMEBITS_OK));
  // 8 MB of output fits only once the inputs' 8 MB from before have gone.
  EXPECT_TRUE(Compute({2000, 1}, {1000}).Is(SAMEBITS_OK));
  EXPECT_TRUE(Compute({4000, 1}, {1000}).Is(SAMEBITS_OUT_OF_MEMORY, "out of memory"));
  EXPECT_TRUE(Small().Is(SAMEBITS_OK));
}

TEST_F(Opened, AKernelThatHangsKeepsItsMemory) {
  TheSettings().hangs = true;
  EXPECT_TRUE(Small().Is(SAMEBITS_KERNEL_FAILURE, "507046"));
  TheSettings().hangs = false;
  EXPECT_TRUE(Small().Is(SAMEBITS_OK));
  EXPECT_EQ(Held()["allocations"], 6);
}

TEST_F(Opened, ThreadsThatEndLeaveNothingBehind) {
  for (int i = 0; i < 10; ++i) {
    std::thread([] { EXPECT_TRUE(Small().Is(SAMEBITS_OK)); }).join();
  }
  EXPECT_EQ(TheLog().calls["aclrtCreateContext"], 0);
  EXPECT_EQ(Held()["allocations"], 3);
}

TEST_F(Opened, ManyThreadsShareOneContext) {
  constexpr int kThreads = 16;
  std::atomic<int> finished{0};
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int64_t t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      for (int64_t i = 1; i <= 20; ++i) {
        EXPECT_TRUE(Compute({i, 100 + t}, {100 + t}).Is(SAMEBITS_OK));
      }
      for (++finished; finished < kThreads;) {
        std::this_thread::yield();
      }
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(TheLog().calls["aclrtCreateContext"], 0);
  EXPECT_EQ(TheLog().calls["launch"], kThreads * 20);
}

TEST_F(Direct, ThreadsRaceToOpenAndClosingWaitsForThem) {
  std::atomic<int> results{0};
  TheSettings().devices = 0;
  ASSERT_FALSE(Open().Is(SAMEBITS_OK));  // Not open, and no longer closed by the test before.
  stand_in::Reset();
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      Outcome outcome;
      while ((outcome = Small()).status == SAMEBITS_OK) {
        ++results;
      }
      EXPECT_TRUE(outcome.Is(SAMEBITS_UNAVAILABLE, "has been closed"));
      results += 100;
    });
  }
  while (results < 100) {
    std::this_thread::yield();
  }
  samebits_npu_close();
  for (std::thread& thread : threads) {
    thread.join();
  }
  EXPECT_EQ(TheLog().calls["aclInit"], 1);
}

TEST_F(Opened, AForkedChildIsRefusedAndLeavesAclAlone) {
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = Small().Is(SAMEBITS_UNAVAILABLE, "'spawn'");
    samebits_npu_close();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(Small().Is(SAMEBITS_OK));
}

TEST_F(Direct, AnotherUserOfAclKeepsItsHoldAndItsContext) {
  aclInit(nullptr);
  aclrtSetDevice(0);
  aclrtContext theirs = nullptr;
  aclrtCreateContext(&theirs, 0);
  const Counts before = Held();
  const auto current = [] {
    aclrtContext context = nullptr;
    aclrtGetCurrentContext(&context);
    return context;
  };
  ASSERT_TRUE(Open().Is(SAMEBITS_OK));
  EXPECT_EQ(current(), theirs);
  aclrtSetDevice(99);  // Their error is not ours.
  EXPECT_TRUE(Small().Is(SAMEBITS_OK));
  EXPECT_EQ(current(), theirs);
  TheSettings().memory_bytes = 0;
  EXPECT_TRUE(Compute({1000, 1}, {1000}).Is(SAMEBITS_OUT_OF_MEMORY));
  EXPECT_EQ(current(), theirs);
  samebits_npu_close();
  EXPECT_EQ(current(), theirs);
  EXPECT_EQ(Held(), before);
  stand_in::Reset();
}

TEST_F(Direct, TheDeviceAndItsSizeComeFromAcl) {
  setenv("ASCEND_DEVICE_ID", "1", 1);
  TheSettings().vector_cores = 3;
  TheSettings().ub_bytes = 65536;
  SamebitsNpu npu{};
  ASSERT_TRUE(Invoke(samebits_npu_open, &npu).Is(SAMEBITS_OK));
  EXPECT_EQ(npu.soc_name, TheSettings().soc_name);
  EXPECT_EQ(npu.device_id, 1);
  EXPECT_EQ(npu.chip.vector_cores, 3U);
  EXPECT_EQ(npu.chip.ub_bytes, 65536U);
  EXPECT_EQ(npu.chip.l2_bytes, 112U << 20U);
  EXPECT_TRUE(Compute({1'000'000}, {}).Is(SAMEBITS_OK));
  EXPECT_EQ(TheLog().last_cores, 3U);
  EXPECT_EQ(TheLog().last_device, 1);
}

TEST_F(Direct, WhatCannotWorkIsRefusedWithItsCause) {
  const auto expect_refusal = [](const std::string& words) {
    EXPECT_TRUE(Open().Is(SAMEBITS_UNAVAILABLE, words));
    EXPECT_TRUE(Small().Is(SAMEBITS_UNAVAILABLE, words));
    EXPECT_EQ(Held(), Counts{});
    TheSettings() = {};
  };
  for (const char* id : {"-1", "0,1", "first", "99999999999"}) {
    setenv("ASCEND_DEVICE_ID", id, 1);
    expect_refusal(std::string("ASCEND_DEVICE_ID is '") + id);
  }
  setenv("ASCEND_DEVICE_ID", "2", 1);
  expect_refusal("no NPU number 2: ACL sees 2");
  unsetenv("ASCEND_DEVICE_ID");
  TheSettings().devices = 0;
  expect_refusal("207004");
  TheSettings().soc_name = "Ascend910B1";
  expect_refusal("is an Ascend910B1");
  TheSettings().drops_launches = true;
  expect_refusal("wrote nothing");
}

TEST_F(Direct, EachCallFailsInTurn) {
  const auto grow = [] { return Compute({600, 1}, {1000}); };
  const auto time = [] { return Time({100}); };
  std::set<std::string> reported;
  for (int nth = 1;; ++nth) {
    stand_in::Reset();
    TheSettings().fail_in = nth;
    for (const auto step : {Open, Small, +grow, +time}) {
      const Outcome outcome = step();
      if (outcome.status != SAMEBITS_OK) {
        const std::string text = "CANN says: [stand-in text for " + TheLog().failed_call + "]";
        EXPECT_EQ(outcome.message.substr(outcome.message.find("CANN says")), text) << nth;
        reported.insert(TheLog().failed_call);
        EXPECT_TRUE(step().Is(SAMEBITS_OK)) << "after " << outcome.message;
      }
    }
    const bool while_closing = TheLog().failed_call.empty();
    samebits_npu_close();
    // A stream cannot be destroyed outside its context, and ACL frees it with that context.
    if (!(while_closing && TheLog().failed_call == "aclrtSetCurrentContext" &&
          Held() == Counts{{"streams", 1}})) {
      EXPECT_EQ(Held(), Counts{}) << "call " << nth << ", " << TheLog().failed_call;
    }
    if (TheLog().failed_call.empty()) {
      break;
    }
  }
  // Only a call that releases something may fail unreported.
  std::set<std::string> expected;
  for (const auto& [name, count] : TheLog().calls) {
    expected.insert(name);
  }
  for (const char* release : {"aclFinalizeReference", "aclrtResetDevice", "aclrtDestroyContext",
                              "aclrtDestroyStream", "aclrtDestroyEvent", "aclrtFree"}) {
    EXPECT_EQ(expected.erase(release), 1U) << release;
  }
  EXPECT_EQ(reported, expected);
}

}  // namespace
