// The order that a core's synchronisation calls guarantee, kept as vector clocks. Nothing else is
// ordered: not two pipes, and not two operations on one pipe.
#ifndef KERNELS_SIM_CHECKER_PIPE_ORDER_H_
#define KERNELS_SIM_CHECKER_PIPE_ORDER_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "kernels/sim/events.h"

namespace samebits::sim {

// A transfer, or one call of a vector function.
struct Operation {
  Pipe pipe = Pipe::kLoad;
  uint64_t number = 0;  // counted from 1 on each pipe; 0 means none
  Site site;
};

class PipeOrder {
 public:
  using Clock = std::array<uint64_t, kPipes>;

  // How many operations of each pipe are over before the next one on `pipe` starts.
  const Clock& FinishedBefore(Pipe pipe) const { return finished_[static_cast<size_t>(pipe)]; }
  Operation Issue(Pipe pipe, Site site);

  // Throws a violation unless `earlier` is sure to be over when `later` starts.
  void Require(const Operation& earlier, const Operation& later, const char* conflict) const;

  // These two throw a Violation if the kernel breaks a rule.
  void Synchronize(Sync sync, Site site);
  void CheckExit() const;

 private:
  struct Release {
    Clock clock{};
    Pipe pipe = Pipe::kAll;
    Site site;
  };

  struct MutexState {
    Release last_unlock;
    std::optional<Pipe> holder;
    Site locked_at;
  };

  Release ReleaseFrom(Pipe pipe, Site site) const;
  void Acquire(Pipe pipe, const Clock& clock);
  void UseMutex(Sync sync, Site site);
  void UseFlag(Sync sync, Site site);

  Clock issued_{};
  std::array<Clock, kPipes> finished_{};
  std::map<int32_t, MutexState> mutexes_;
  std::map<std::tuple<Pipe, Pipe, int32_t>, Release> raised_flags_;
  std::optional<Site> unfinished_;  // the latest operation since all pipes were drained
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_CHECKER_PIPE_ORDER_H_
