// The stand-in for ACL catches the mistakes that the other tests count on it to catch.
#include <gtest/gtest.h>

#include <cstdint>
#include <thread>

#include "acl/acl.h"
#include "integration/routes/direct/stand_in/controls.h"

namespace {

class StandInDeathTest : public testing::Test {
 protected:
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");  // A plain fork is itself a broken rule.
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtCreateStream(&stream);
    aclrtMalloc(&device, 1, ACL_MEM_MALLOC_HUGE_FIRST);
  }
  void TearDown() override { stand_in::Reset(); }

  void Launch(void* tensor) const {
    stand_in::Enqueue(1, 0, stream, {static_cast<uint8_t*>(tensor)}, 0,
                      [](const auto& tensors) { *tensors[0] = 7; });
  }
  aclError CopyBack() { return aclrtMemcpy(&host, 1, device, 1, ACL_MEMCPY_DEVICE_TO_HOST); }

  aclrtStream stream = nullptr;
  void* device = nullptr;
  uint8_t host = 0;
};

TEST_F(StandInDeathTest, AResultNeedsSynchronising) {
  Launch(device);
  EXPECT_DEATH(CopyBack(), "synchronise before touching");
  EXPECT_DEATH(aclrtFree(device), "synchronise before freeing");
  EXPECT_DEATH(aclrtDestroyStream(stream), "synchronise before destroying");
  EXPECT_EQ(aclrtSynchronizeStreamWithTimeout(stream, -1), ACL_SUCCESS);
  EXPECT_EQ(CopyBack(), ACL_SUCCESS);
  EXPECT_EQ(host, 7);
}

TEST_F(StandInDeathTest, HostAndDevicePointersDoNotMix) {
  EXPECT_DEATH(Launch(&host), "comes from aclrtMalloc");
  EXPECT_DEATH(aclrtMemcpy(&host, 1, device, 1, ACL_MEMCPY_HOST_TO_DEVICE), "on the host");
  EXPECT_DEATH(aclrtMemset(device, 2, 0, 2), "inside the allocation");
}

TEST_F(StandInDeathTest, ContextsBelongToThreadsAndStreamsToContexts) {
  std::thread([this] { EXPECT_EQ(CopyBack(), ACL_ERROR_RT_CONTEXT_NULL); }).join();
  aclrtContext other = nullptr;
  aclrtCreateContext(&other, 0);
  EXPECT_DEATH(Launch(device), "in its own context");
  EXPECT_DEATH(aclrtResetDevice(0), "destroy contexts before");
}

TEST_F(StandInDeathTest, SizesOfZeroAndExitingWithAclOpenAreRefused) {
  EXPECT_EQ(aclrtMalloc(&device, 0, ACL_MEM_MALLOC_HUGE_FIRST), ACL_ERROR_INVALID_PARAM);
  EXPECT_DEATH(std::exit(0), "leave ACL before exit");
}

}  // namespace
