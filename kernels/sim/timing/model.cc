#include "kernels/sim/timing/model.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <utility>

#include "kernels/sim/timing/l2_cache.h"
#include "kernels/sim/timing/trace.h"

namespace samebits::sim {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

double LaunchSeconds(uint32_t cores, const Machine& machine) {
  return machine.launch_seconds + machine.launch_seconds_per_core * cores;
}

// (when, which pipe), earliest first.
using Agenda = std::priority_queue<std::pair<double, size_t>,
                                   std::vector<std::pair<double, size_t>>, std::greater<>>;

// Bandwidth that all the transfers in flight share equally.
class SharedLink {
 public:
  explicit SharedLink(double bytes_per_cycle) : rate_(bytes_per_cycle) {}

  void Start(double now, double bytes, size_t pipe) {
    Advance(now);
    users_.emplace(served_ + bytes, pipe);
  }

  double NextFinish() const {
    return users_.empty() ? kNever : now_ + std::max(0.0, users_.top().first - served_) / Share();
  }

  size_t Finish() {
    Advance(NextFinish());
    const size_t pipe = users_.top().second;
    users_.pop();
    return pipe;
  }

 private:
  double Share() const { return rate_ / static_cast<double>(users_.size()); }
  void Advance(double now) {
    served_ += users_.empty() ? 0 : (now - now_) * Share();
    now_ = now;
  }

  double rate_;
  double now_ = 0;
  double served_ = 0;  // bytes that a transfer in flight all along would have had
  Agenda users_;       // by the value of served_ at which each is done
};

class Replay {
 public:
  Replay(const Trace& trace, const Machine& machine, const std::vector<Span>& in_l2)
      : trace_(trace),
        machine_(machine),
        pipes_(trace.size()),
        cache_(machine.l2_bytes),
        memory_(machine.memory_rate / machine.hertz),
        l2_(machine.l2_rate / machine.hertz) {
    Traffic ignored;
    for (const Span span : in_l2) {
      // The kernel before has written them, so they are still to be written back.
      cache_.Access(span, true, false, ignored);
    }
  }

  // Returns the cycle in which the last step is over.
  double Run() {
    for (size_t pipe = 0; pipe < pipes_.size(); ++pipe) {
      ScheduleIfReady(pipe);
    }
    for (;;) {
      const double start = starts_.empty() ? kNever : starts_.top().first;
      SharedLink& link = memory_.NextFinish() < l2_.NextFinish() ? memory_ : l2_;
      const double finish = link.NextFinish();
      if (std::min(start, finish) == kNever) {
        return end_;
      }
      if (start <= finish) {
        const size_t pipe = starts_.top().second;
        starts_.pop();
        Start(pipe, start);
      } else {
        FinishPart(link.Finish(), finish);
      }
    }
  }

 private:
  struct PipeState {
    std::vector<double> over_at;  // for each finished step, when it and all before it are over
    double free_at = 0;
    uint32_t parts_left = 0;
    bool busy = false;
  };

  void ScheduleIfReady(size_t pipe) {
    PipeState& state = pipes_[pipe];
    if (state.busy || state.over_at.size() == trace_[pipe].size()) {
      return;
    }
    const Step& step = trace_[pipe][state.over_at.size()];
    double start = state.free_at;
    for (size_t other = 0; other < kPipes; ++other) {
      const std::vector<double>& over_at = pipes_[pipe - pipe % kPipes + other].over_at;
      if (step.after[other] > over_at.size()) {
        return;
      }
      start = step.after[other] == 0 ? start : std::max(start, over_at[step.after[other] - 1]);
    }
    state.busy = true;
    starts_.emplace(start, pipe);
  }

  // A transfer leaves its pipe when the core, L2 and memory have all done their part.
  void Start(size_t pipe, double now) {
    PipeState& state = pipes_[pipe];
    const Step& step = trace_[pipe][state.over_at.size()];
    Traffic traffic;
    for (int64_t block = 0; block < step.block_count; ++block) {
      const uint64_t address = step.address + static_cast<uint64_t>(block * step.pitch);
      cache_.Access({address, address + step.block_bytes}, Is(pipe, Pipe::kStore), step.bypass_l2,
                    traffic);
    }
    const double memory_bytes =
        static_cast<double>(traffic.memory_read) +
        static_cast<double>(traffic.written_back) * machine_.write_back_cost;
    state.free_at = now + step.cycles;
    state.parts_left = 2;
    memory_.Start(now, memory_bytes, pipe);
    l2_.Start(now, static_cast<double>(traffic.l2), pipe);
  }

  // Latency holds up what waits for a transfer, but not the next transfer on its pipe.
  void FinishPart(size_t pipe, double now) {
    PipeState& state = pipes_[pipe];
    if (--state.parts_left != 0) {
      return;
    }
    state.free_at = std::max(state.free_at, now);
    const double latency = Is(pipe, Pipe::kLoad)    ? machine_.load_latency
                           : Is(pipe, Pipe::kStore) ? machine_.store_latency
                                                    : 0;
    state.over_at.push_back(
        std::max(state.free_at + latency, state.over_at.empty() ? 0 : state.over_at.back()));
    state.busy = false;
    end_ = std::max(end_, state.over_at.back());
    for (size_t other = 0; other < kPipes; ++other) {
      ScheduleIfReady(pipe - pipe % kPipes + other);
    }
  }

  static bool Is(size_t pipe, Pipe kind) { return pipe % kPipes == static_cast<size_t>(kind); }

  const Trace& trace_;
  const Machine& machine_;
  std::vector<PipeState> pipes_;
  L2Cache cache_;
  SharedLink memory_;
  SharedLink l2_;
  Agenda starts_;
  double end_ = 0;
};

}  // namespace

Prediction Predict(const Launch& launch, const Machine& machine, const std::vector<Span>& in_l2) {
  Tracer tracer(machine);
  RunCores(launch, 0, launch.cores, &tracer);
  const Trace& trace = tracer.trace();
  double vector_cycles = 0;
  for (auto pipe = static_cast<size_t>(Pipe::kVector); pipe < trace.size(); pipe += kPipes) {
    double cycles = 0;
    for (const Step& step : trace[pipe]) {
      cycles += step.cycles;
    }
    vector_cycles = std::max(vector_cycles, cycles);
  }
  const double launching = LaunchSeconds(launch.cores, machine);
  return {launching + Replay(trace, machine, in_l2).Run() / machine.hertz,
          vector_cycles / machine.hertz};
}

Bounds BoundsFor(uint64_t input_bytes, uint64_t output_bytes, bool inputs_in_l2, uint32_t cores,
                 const Machine& machine) {
  const auto beyond_l2 = [&](uint64_t bytes) {
    return static_cast<double>(bytes - std::min(bytes, machine.l2_bytes));
  };
  const auto bytes = static_cast<double>(input_bytes + output_bytes);
  const double read = inputs_in_l2 ? beyond_l2(input_bytes) : static_cast<double>(input_bytes);
  const double memory_bytes = read + beyond_l2(output_bytes) * machine.write_back_cost;
  Bounds bounds{bytes / machine.memory_rate,
                std::max(memory_bytes / machine.memory_rate, (bytes - read) / machine.l2_rate),
                kNever};

  // All bytes must move, and the last store be seen. Also, all loads or all stores must move, and
  // one element must go the whole way from memory to memory.
  const double way =
      (machine.load_latency + machine.vector_call + machine.store_latency) / machine.hertz;
  for (uint32_t used = 1; used <= cores; ++used) {
    const double rate = machine.core_bytes_per_cycle * machine.hertz * used;
    const double loads =
        std::max(read / machine.memory_rate, static_cast<double>(input_bytes) / rate);
    const double stores = static_cast<double>(output_bytes) / std::min(rate, machine.l2_rate);
    const double longest = std::max(bounds.memory + machine.store_latency / machine.hertz,
                                    std::max(loads, stores) + way);
    bounds.floor = std::min(bounds.floor, LaunchSeconds(used, machine) + longest);
  }
  return bounds;
}

}  // namespace samebits::sim
