#include "kernels/runtime/npu/session.h"

namespace samebits::npu {

Session::~Session() {
  const ContextOnExit restore(CallersContext());
  Ignore(aclrtSetCurrentContext(device_.default_context()));
  workspaces_.clear();
  queue_.reset();
}

void Session::WithRoomFor(const Job& job,
                          const std::function<void(Queue&, const Workspace&)>& work) {
  const ContextOnExit restore(CallersContext());
  if (queue_ == nullptr) {
    queue_ = std::make_unique<Queue>(device_.id());
  }
  try {
    queue_->MakeCurrent();
    Reserve(job);
    work(*queue_, workspaces_.front());
  } catch (...) {
    if (!queue_->Settle()) {
      workspaces_.emplace_front();
    }
    queue_.reset();
    throw;
  }
}

// ACL cannot take a thread's context away again, so one that had none is left with the default.
aclrtContext Session::CallersContext() const {
  aclrtContext context = CurrentContext();
  return context != nullptr ? context : device_.default_context();
}

void Session::Reserve(const Job& job) {
  Workspace& workspace = workspaces_.front();
  try {
    workspace.Reserve(job);
  } catch (const Failure& failure) {
    if (failure.status() != SAMEBITS_OUT_OF_MEMORY) {
      throw;
    }
    // The device may be full of buffers that earlier jobs made larger than this one needs.
    workspace = {};
    workspace.Reserve(job);
  }
}

}  // namespace samebits::npu
