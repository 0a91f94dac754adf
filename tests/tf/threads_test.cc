// The glue's sharing of work, with real kernels, on a pool that ThreadSanitizer can see into.
#include "tf_ops/threads.h"

#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "tests/kernels/calls.h"

namespace samebits {
namespace {

// As TensorFlow's pool may, it starts some tasks at once and some after their call has returned.
class Pool {
 public:
  ~Pool() {
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  static int NumThreads() { return 4; }

  void Schedule(const std::function<void()>& task) {
    const std::scoped_lock lock(mutex_);
    const std::chrono::milliseconds delay(threads_.size() % 3 == 2 ? 200 : 0);
    threads_.emplace_back([=] {
      std::this_thread::sleep_for(delay);
      task();
    });
  }

  size_t tasks() const { return threads_.size(); }

 private:
  std::mutex mutex_;
  std::vector<std::thread> threads_;
};

void ExpectTheResultOfOneThread(Pool& pool, const Shape& y_shape, uint64_t seed) {
  std::mt19937_64 random(seed);
  TestTensor x({256, 1001}, SAMEBITS_FLOAT32);
  TestTensor y(y_shape, SAMEBITS_FLOAT32);
  TestTensor expected(x.shape(), SAMEBITS_FLOAT32);
  x.Randomize(random);
  y.Randomize(random);
  SamebitsCall call = With({}, x, y, expected);
  ASSERT_EQ(samebits_run(&call, nullptr), SAMEBITS_OK);

  call = With(call, x, y, x);
  call.threads = {samebits_tf::ShareWork<Pool>, &pool};
  ASSERT_EQ(samebits_run(&call, nullptr), SAMEBITS_OK);
  EXPECT_EQ(x.Bits(), expected.Bits());
}

TEST(ShareWork, CallersThatShareAPoolGetWholeResults) {
  Pool pool;
  std::vector<std::thread> callers;
  for (const Shape& shape : {Shape{256, 1001}, Shape{1001}, Shape{256, 1}}) {
    callers.emplace_back(ExpectTheResultOfOneThread, std::ref(pool), shape, callers.size());
  }
  for (std::thread& caller : callers) {
    caller.join();
  }
  EXPECT_GE(pool.tasks(), 6U);
}

}  // namespace
}  // namespace samebits
