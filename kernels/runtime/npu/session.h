// An open device, with a queue for each thread and a workspace for each job in flight.
#ifndef KERNELS_RUNTIME_NPU_SESSION_H_
#define KERNELS_RUNTIME_NPU_SESSION_H_

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "kernels/runtime/job.h"
#include "kernels/runtime/npu/device.h"
#include "kernels/runtime/npu/queue.h"
#include "kernels/runtime/npu/workspace.h"

namespace samebits::npu {

// Thread safe but for its destruction. It leaves a thread's current context as it was.
class Session {
 public:
  Session() = default;
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Device& device() const { return device_; }

  // Calls `work` in this thread's context, with room for the job. It must wait for what it queues.
  // If it throws, the thread's next job gets a fresh context and stream.
  void WithRoomFor(const Job& job, const std::function<void(Queue&, const Workspace&)>& work);

 private:
  // A thread that ends leaves its queue to the next new one. It cannot destroy the queue itself,
  // because ACL's own thread-local objects may be gone by then.
  struct ThreadQueue {
    std::weak_ptr<void> thread;
    std::unique_ptr<Queue> queue;
  };
  // A list, because moving an entry from one list to another cannot throw.
  using Workspaces = std::list<Workspace>;

  ThreadQueue& QueueOfThisThread();
  aclrtContext CallersContext() const;
  void Borrow(Workspaces& borrowed, const Job& job);
  void Move(Workspaces& from, Workspaces& to);

  Device device_;
  std::mutex mutex_;
  std::list<ThreadQueue> queues_;
  Workspaces idle_;
  Workspaces stuck_;  // A kernel that timed out may yet write to these.
};

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_SESSION_H_
