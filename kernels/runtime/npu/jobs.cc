#include "kernels/runtime/npu/jobs.h"

#include <stdexcept>
#include <vector>

namespace samebits::npu {
namespace {

// Repeated, this byte is an ordinary number in every type.
constexpr uint8_t kOrdinaryByte = 0x3C;
constexpr uint8_t kUnwrittenByte = 0xA5;

void FillInputs(const Job& job, const Workspace& workspace) {
  for (uint32_t i = 0; i < kInputs; ++i) {
    workspace.inputs[i].Fill(kOrdinaryByte, job.input_bytes[i]);
  }
}

// Only events of this kind may be recorded more than once.
Owned<aclrtDestroyEvent> TimingEvent() {
  aclrtEvent event = nullptr;
  Check(aclrtCreateEventExWithFlag(&event, ACL_EVENT_TIME_LINE), "aclrtCreateEventExWithFlag");
  return Owned<aclrtDestroyEvent>(event);
}

}  // namespace

void Run(Session& session, const Job& job) {
  const Plan plan = job.PlanFor(session.device().chip());
  if (job.output_bytes == 0) {  // ACL refuses sizes of zero.
    return;
  }
  session.WithRoomFor(job, [&](Queue& queue, const Workspace& workspace) {
    for (uint32_t i = 0; i < kInputs; ++i) {
      workspace.inputs[i].CopyFrom(job.inputs[i], job.input_bytes[i]);
    }
    queue.Launch(job, plan, workspace);
    queue.Wait();
    workspace.output.CopyTo(job.output, job.output_bytes);
  });
}

void RunChained(Session& session, const Job& job) {
  if (job.output_bytes == 0 || job.output_bytes != job.input_bytes[0]) {
    throw std::invalid_argument("A chain needs a first input of the output's size, and elements.");
  }
  const Plan plan = job.PlanFor(session.device().chip());
  session.WithRoomFor(job, [&](Queue& queue, const Workspace& workspace) {
    const auto& [x, y] = workspace.inputs;
    x.CopyFrom(job.inputs[0], job.input_bytes[0]);
    y.CopyFrom(job.inputs[1], job.input_bytes[1]);
    workspace.output.Fill(kUnwrittenByte, job.output_bytes);  // so that a stale read shows
    queue.Launch(job, plan, workspace);
    queue.Launch(job, plan, workspace.output, y, x);
    queue.Wait();
    x.CopyTo(job.output, job.output_bytes);
  });
}

void Time(Session& session, const Job& job, const Plan& plan, int32_t repeats, double* seconds) {
  if (job.output_bytes == 0) {
    throw std::invalid_argument("An empty output needs no launch, so there is nothing to time.");
  }
  session.WithRoomFor(job, [&](Queue& queue, const Workspace& workspace) {
    FillInputs(job, workspace);
    const auto start = TimingEvent();
    const auto end = TimingEvent();
    for (int32_t repeat = 0; repeat < repeats; ++repeat) {
      // The first launch is not timed. It loads the code, and keeps the device busy while the host
      // queues the rest.
      queue.Launch(job, plan, workspace);
      queue.Record(start.get());
      queue.Launch(job, plan, workspace);
      queue.Record(end.get());
      queue.Wait();
      float milliseconds = 0;
      Check(aclrtEventElapsedTime(&milliseconds, start.get(), end.get()), "aclrtEventElapsedTime");
      seconds[repeat] = milliseconds / 1000.0;
    }
  });
}

void RequireWorkingLaunch(Session& session) {
  SamebitsCall scalars{};
  scalars.dtype = __builtin_ctz(Ops::kSpecs[0].dtypes);
  const Job job(scalars);
  const Plan plan = job.PlanFor(session.device().chip());
  const std::vector<uint8_t> unwritten(job.output_bytes, kUnwrittenByte);
  std::vector<uint8_t> output(job.output_bytes);
  session.WithRoomFor(job, [&](Queue& queue, const Workspace& workspace) {
    FillInputs(job, workspace);
    workspace.output.Fill(kUnwrittenByte, job.output_bytes);
    queue.Launch(job, plan, workspace);
    queue.Wait();
    workspace.output.CopyTo(output.data(), job.output_bytes);
  });
  if (output == unwritten) {
    throw Failure(SAMEBITS_UNAVAILABLE,
                  "A trial kernel was launched without an error, but wrote nothing. See that "
                  "LD_LIBRARY_PATH and ASCEND_HOME_PATH name the same CANN. If they do, please "
                  "report this, with the output of `samebits doctor`.");
  }
}

}  // namespace samebits::npu
