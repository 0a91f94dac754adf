#include "kernels/runtime/npu/npu.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>

#include "kernels/runtime/errors.h"
#include "kernels/runtime/npu/jobs.h"
#include "kernels/runtime/npu/session.h"

namespace samebits::npu {
namespace {

// The route is for checking kernels, so threads simply take turns.
class SharedSession {
 public:
  template <typename Body>
  void Use(const Body& body) {
    RequireUsable();
    owner_ = getpid();
    const std::scoped_lock lock(mutex_);
    RequireUsable();
    if (session_ == nullptr) {
      auto session = std::make_unique<Session>();
      RequireWorkingLaunch(*session);
      session_ = std::move(session);
    }
    body(*session_);
  }

  void AllowOpening() { closed_ = false; }

  void Close() {
    closed_ = true;  // before the lock, which a stream of new calls would never let go
    if (!IsForked()) {
      const std::scoped_lock lock(mutex_);
      session_.reset();
    }
  }

 private:
  // Asked before any lock is taken: a fork copies locks, but not the threads that hold them.
  bool IsForked() const { return owner_ != 0 && owner_ != getpid(); }

  void RequireUsable() const {
    if (IsForked()) {
      throw Failure(SAMEBITS_UNAVAILABLE,
                    "This process was forked from one that had opened the NPU, and cannot use it. "
                    "Start workers with multiprocessing's 'spawn' method.");
    }
    if (closed_) {
      throw Failure(SAMEBITS_UNAVAILABLE,
                    "The NPU has been closed, because the program is ending.");
    }
  }

  std::atomic<pid_t> owner_{0};
  std::atomic<bool> closed_{false};
  std::mutex mutex_;
  std::unique_ptr<Session> session_;
};

// Never destroyed: at exit, ACL's own objects may be gone first.
SharedSession& shared = *new SharedSession;

}  // namespace
}  // namespace samebits::npu

using samebits::npu::Session;
using samebits::npu::shared;

int samebits_npu_open(SamebitsNpu* npu, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    shared.AllowOpening();
    shared.Use([&](const Session& session) {
      const samebits::npu::Device& device = session.device();
      npu->chip = {device.chip().ub_bytes, device.chip().l2_bytes, device.chip().vector_cores};
      npu->device_id = device.id();
      std::snprintf(npu->soc_name, sizeof(npu->soc_name), "%s", device.soc_name().c_str());
    });
  });
}

int samebits_npu_run(const SamebitsCall* call, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    const samebits::Job job(*call);
    job.CheckBuffers();
    shared.Use([&](Session& session) { samebits::npu::Run(session, job); });
  });
}

int samebits_npu_run_chained(const SamebitsCall* call, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    const samebits::Job job(*call);
    job.CheckBuffers();
    shared.Use([&](Session& session) { samebits::npu::RunChained(session, job); });
  });
}

int samebits_npu_time(const SamebitsCall* call, int32_t hints, int32_t repeats, double* seconds,
                      SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    const samebits::Job job(*call);
    shared.Use([&](Session& session) {
      // Tiling gives hints by the size of L2: none if that is unknown, and all if it is tiny.
      samebits::Chip chip = session.device().chip();
      if (hints != SAMEBITS_HINTS_BY_SIZE) {
        chip.l2_bytes = hints == SAMEBITS_HINTS_ALWAYS ? 1 : 0;
      }
      samebits::npu::Time(session, job, job.PlanFor(chip), repeats, seconds);
    });
  });
}

void samebits_npu_close() { shared.Close(); }
