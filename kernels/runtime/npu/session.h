// An open device, with one queue and the memory of the last job.
#ifndef KERNELS_RUNTIME_NPU_SESSION_H_
#define KERNELS_RUNTIME_NPU_SESSION_H_

#include <functional>
#include <list>
#include <memory>

#include "kernels/runtime/job.h"
#include "kernels/runtime/npu/device.h"
#include "kernels/runtime/npu/queue.h"
#include "kernels/runtime/npu/workspace.h"

namespace samebits::npu {

// For one thread at a time, which may be any. It leaves a thread's current context as it was.
class Session {
 public:
  Session() = default;
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Device& device() const { return device_; }

  // Calls `work` in the queue's context, with room for the job. It must wait for what it queues.
  // If it throws, the next job gets a fresh context and stream.
  void WithRoomFor(const Job& job, const std::function<void(Queue&, const Workspace&)>& work);

 private:
  aclrtContext CallersContext() const;
  void Reserve(const Job& job);

  Device device_;
  std::unique_ptr<Queue> queue_;
  // The first is in use. The others are of kernels that timed out, and may yet write to them.
  std::list<Workspace> workspaces_{1};
};

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_SESSION_H_
