#include "kernels/runtime/npu/session.h"

#include <algorithm>

namespace samebits::npu {

Session::~Session() {
  const ContextOnExit restore(CallersContext());
  Ignore(aclrtSetCurrentContext(device_.default_context()));
  idle_.clear();
  stuck_.clear();
  queues_.clear();
}

void Session::WithRoomFor(const Job& job,
                          const std::function<void(Queue&, const Workspace&)>& work) {
  const ContextOnExit restore(CallersContext());
  std::unique_ptr<Queue>& queue = QueueOfThisThread().queue;
  if (queue == nullptr) {
    queue = std::make_unique<Queue>(device_.id());
  }
  Workspaces borrowed;
  try {
    queue->MakeCurrent();
    Borrow(borrowed, job);
    work(*queue, borrowed.front());
  } catch (...) {
    Move(borrowed, queue->Settle() ? idle_ : stuck_);
    queue.reset();
    throw;
  }
  Move(borrowed, idle_);
}

Session::ThreadQueue& Session::QueueOfThisThread() {
  thread_local const std::shared_ptr<void> this_thread = std::make_shared<char>();
  const std::scoped_lock lock(mutex_);
  const auto find = [this](const std::shared_ptr<void>& thread) {
    return std::find_if(queues_.begin(), queues_.end(),
                        [&](const ThreadQueue& entry) { return entry.thread.lock() == thread; });
  };
  auto entry = find(this_thread);
  if (entry == queues_.end()) {
    entry = find(nullptr);
  }
  if (entry == queues_.end()) {
    entry = queues_.emplace(entry);
  }
  entry->thread = this_thread;
  return *entry;
}

// ACL cannot take a thread's context away again, so one that had none is left with the default.
aclrtContext Session::CallersContext() const {
  aclrtContext context = CurrentContext();
  return context != nullptr ? context : device_.default_context();
}

void Session::Borrow(Workspaces& borrowed, const Job& job) {
  {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      idle_.emplace_front();
    }
    borrowed.splice(borrowed.begin(), idle_, idle_.begin());
  }
  try {
    borrowed.front().Reserve(job);
  } catch (const Failure& failure) {
    if (failure.status() != SAMEBITS_OUT_OF_MEMORY) {
      throw;
    }
    // The device may be full of the buffers that earlier jobs left for reuse, so those are freed.
    Workspaces spare;
    Move(idle_, spare);
    spare.clear();
    borrowed.front() = {};
    borrowed.front().Reserve(job);
  }
}

void Session::Move(Workspaces& from, Workspaces& to) {
  const std::scoped_lock lock(mutex_);
  to.splice(to.begin(), from);
}

}  // namespace samebits::npu
