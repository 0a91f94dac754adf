// Lends TensorFlow's intra-op threads to the kernel library.
#ifndef TF_OPS_THREADS_H_
#define TF_OPS_THREADS_H_

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>

#include "kernels/runtime/samebits.h"

namespace samebits_tf {

// A thread is woken for each so many bytes. Less work would be over before it woke.
constexpr int64_t kBytesThatEarnAThread = 1 << 19;

// A forked child has the pool but not its threads, so nothing would ever take a task off its queue.
const pid_t kFirstProcess = getpid();

// The pool's own ParallelFor waits for each thread to wake, which can take as long as the op. Here
// the caller starts at once, and a thread that comes too late finds nothing left to do.
//
// The pool's type is a parameter so that a test can run this under ThreadSanitizer, which cannot
// see into TensorFlow's library.
template <typename Pool>
void ShareWork(void* thread_pool, int64_t count, int64_t unit_bytes, SamebitsWork work,
               void* argument) {
  auto* const pool = static_cast<Pool*>(thread_pool);
  const int64_t threads =
      std::min({int64_t{pool->NumThreads()}, count, count * unit_bytes / kBytesThatEarnAThread});
  if (threads <= 1 || getpid() != kFirstProcess) {
    work(argument, 0, count);
    return;
  }
  struct Progress {
    std::atomic<int64_t> taken{0};
    std::atomic<int64_t> finished{0};
  };
  // The counters are shared, because a thread that wakes late may outlive this call.
  const auto progress = std::make_shared<Progress>();
  const auto take_units = [=] {
    for (int64_t unit = progress->taken++; unit < count; unit = progress->taken++) {
      work(argument, unit, unit + 1);
      ++progress->finished;
    }
  };
  for (int64_t helper = 1; helper < threads; ++helper) {
    pool->Schedule(take_units);
  }
  take_units();
  while (progress->finished < count) {  // At most one unit's time, too short to sleep for.
    std::this_thread::yield();
  }
}

}  // namespace samebits_tf

#endif  // TF_OPS_THREADS_H_
