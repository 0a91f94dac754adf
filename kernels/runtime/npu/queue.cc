#include "kernels/runtime/npu/queue.h"

#include "kernels/runtime/npu/launch.h"

namespace samebits::npu {
namespace {

// A kernel that fills the whole device memory takes under a second. One that hangs should end in
// an error, not in a process that ignores Ctrl-C.
constexpr int32_t kTimeoutMilliseconds = 120'000;

}  // namespace

Queue::Queue(int32_t device_id) {
  aclrtContext context = nullptr;
  Check(aclrtCreateContext(&context, device_id), "aclrtCreateContext", SAMEBITS_UNAVAILABLE);
  context_.reset(context);
  Check(aclrtCreateStream(&stream_), "aclrtCreateStream", SAMEBITS_UNAVAILABLE);
}

Queue::~Queue() {
  // A stream must be destroyed in its own context. Failing that, it goes with the context.
  const aclError result = aclrtSetCurrentContext(context_.get());
  Ignore(result);
  if (result == ACL_SUCCESS) {
    Ignore(state_ == State::kIdle ? aclrtDestroyStream(stream_) : aclrtDestroyStreamForce(stream_));
  }
}

void Queue::MakeCurrent() const {
  Check(aclrtSetCurrentContext(context_.get()), "aclrtSetCurrentContext");
}

void Queue::Launch(const Job& job, const Plan& plan, const DeviceBuffer& x, const DeviceBuffer& y,
                   const DeviceBuffer& z) {
  // ACL keeps the last error until it is read. An earlier call's is dropped here, so that it is not
  // blamed on this launch.
  Ignore(aclrtGetLastError(ACL_RT_THREAD_LEVEL));
  state_ = State::kBusy;
  const KernelId id = job.KernelFor(plan);
  if (!samebits_launch(&id, x.address(), y.address(), z.address(), &plan, stream_)) {
    throw NoSuchKernel();
  }
  Check(aclrtGetLastError(ACL_RT_THREAD_LEVEL), "The kernel launch");
}

void Queue::Record(aclrtEvent event) {
  state_ = State::kBusy;
  Check(aclrtRecordEvent(event, stream_), "aclrtRecordEvent");
}

void Queue::Wait() { Check(Synchronize(), "aclrtSynchronizeStreamWithTimeout"); }

bool Queue::Settle() noexcept {
  if (state_ == State::kBusy) {
    Ignore(Synchronize());
  }
  return state_ == State::kIdle;
}

aclError Queue::Synchronize() noexcept {
  const aclError result = aclrtSynchronizeStreamWithTimeout(stream_, kTimeoutMilliseconds);
  state_ = result == ACL_ERROR_RT_STREAM_SYNC_TIMEOUT ? State::kStuck : State::kIdle;
  return result;
}

}  // namespace samebits::npu
