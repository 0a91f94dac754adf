// A context and its stream, and the work that goes through them.
#ifndef KERNELS_RUNTIME_NPU_QUEUE_H_
#define KERNELS_RUNTIME_NPU_QUEUE_H_

#include <cstdint>

#include "kernels/runtime/job.h"
#include "kernels/runtime/npu/acl_calls.h"
#include "kernels/runtime/npu/workspace.h"

namespace samebits::npu {

// Creating or destroying one changes the thread's current context.
class Queue {
 public:
  explicit Queue(int32_t device_id);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  void MakeCurrent() const;
  void Launch(const Job& job, const Plan& plan, const DeviceBuffer& x, const DeviceBuffer& y,
              const DeviceBuffer& z);
  void Launch(const Job& job, const Plan& plan, const Workspace& workspace) {
    Launch(job, plan, workspace.inputs[0], workspace.inputs[1], workspace.output);
  }
  void Record(aclrtEvent event);
  void Wait();

  // After a failure: waits for what is queued. False if a kernel may still be running.
  bool Settle() noexcept;

 private:
  enum class State : uint8_t { kIdle, kBusy, kStuck };

  aclError Synchronize() noexcept;

  Owned<aclrtDestroyContext> context_;
  aclrtStream stream_ = nullptr;
  State state_ = State::kIdle;
};

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_QUEUE_H_
