// The audit's part of the C interface: evaluates a call under two rule sets, on the simulator.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <vector>

#include "kernels/audit/causes.h"
#include "kernels/audit/conditions.h"
#include "kernels/audit/news.h"
#include "kernels/audit/pieces.h"
#include "kernels/audit/sampler.h"
#include "kernels/audit/table.h"
#include "kernels/events/log.h"
#include "kernels/runtime/errors.h"
#include "kernels/runtime/parallel_for.h"
#include "kernels/runtime/sim_backend.h"

namespace samebits::audit {
namespace {

// One for each `samebits run` that this process is part of, and each `auditing()` block. They are
// never destroyed, because TensorFlow's threads may be reading one at any time.
struct Audit {
  Table& table;
  std::string folder;
  std::atomic<Audit*> next;
  std::atomic<int> users{0};  // threads that may be writing to the table
  std::atomic<bool> has_stopped{false};
};
std::atomic<Audit*> first_audit{nullptr};
std::mutex list_mutex;  // only for changing the list

// Calls `note` with each audit that is on. An error in it counts as a call that failed.
template <typename Note>
void ForEachAudit(const Note& note) {
  for (Audit* audit = first_audit; audit != nullptr; audit = audit->next) {
    ++audit->users;
    if (!audit->has_stopped && ReportErrors(nullptr, [&] { note(*audit); }) != SAMEBITS_OK) {
      ++audit->table.failed_calls;
    }
    --audit->users;
  }
}

// A piece is one thread's work, so it is planned for a chip of one core. A smaller buffer would be
// slower.
constexpr Chip kOneCore{1, uint64_t{240} * 1024, 0};

// Where a gate is closed, the fused form gives 0 for the NaN that the plain form passes on. Either
// may run, so against rules that pass it on, CANN's result is taken to be the fused one.
void HideAsIfFused(const Results& results, uint8_t* cann, const uint8_t* selected) {
  const uint32_t size = BytesOf(results.dtype);
  constexpr uint32_t kZero = 0;
  for (uint64_t at = 0; at < results.elements * size; at += size) {
    if (std::memcmp(selected + at, &kZero, size) == 0 &&
        HasNonFinite(results.dtype, results.baseline + at, 1)) {
      std::memset(cann + at, 0, size);
    }
  }
}

// The job's own rules are the baseline. The results are valid until this thread evaluates again.
Results EvaluateBoth(Job piece) {
  thread_local std::vector<uint32_t> memory(kSemanticsCount * kMaxCompared);
  const auto evaluate = [&](Semantics semantics) {
    piece.semantics = semantics;
    piece.output =
        reinterpret_cast<uint8_t*>(&memory[static_cast<size_t>(semantics) * kMaxCompared]);
    RunOnSimulator(piece, kOneCore, {});
    return piece.output;
  };
  const Semantics baseline = piece.semantics;
  uint8_t* const cann = evaluate(Semantics::kCann);
  const Results results{piece.dtype, evaluate(baseline), cann, piece.elements()};
  if (Ops::kSpecs[piece.op].may_be_fused && baseline != Semantics::kXla &&
      HasNonFinite(piece.dtype, results.baseline, results.elements)) {
    HideAsIfFused(results, cann, evaluate(Semantics::kXla));
  }
  return results;
}

// Where and why the rule sets differ in one call.
class Differences {
 public:
  Differences(const Job& job, const SamebitsThreads& threads) : pieces_(job, kMaxCompared) {
    first_pieces_.fill(pieces_.count());
    ParallelFor(threads, pieces_.count(), 8 * kMaxCompared * job.element_bytes,
                [this](uint64_t begin, uint64_t end) { Count(begin, end); });
  }

  int64_t Elements(Cause cause) const { return counts_[cause]; }

  // The first element with this cause. Few calls need it, so it is searched for only on request.
  uint64_t FirstElement(Cause cause) const {
    const Piece piece = pieces_.At(first_pieces_[cause]);
    return piece.first + FirstWithCause(cause, EvaluateBoth(piece.job));
  }

  bool AreBothNonFinite() const {
    bool baseline = false;
    bool cann = false;
    for (uint64_t index = 0; index < pieces_.count() && !(baseline && cann); ++index) {
      const Results results = EvaluateBoth(pieces_.At(index).job);
      baseline = baseline || HasNonFinite(results.dtype, results.baseline, results.elements);
      cann = cann || HasNonFinite(results.dtype, results.cann, results.elements);
    }
    return baseline && cann;
  }

 private:
  void Count(uint64_t begin, uint64_t end) {
    for (uint64_t index = begin; index < end; ++index) {
      const CauseCounts counts = CountCauses(EvaluateBoth(pieces_.At(index).job));
      const std::scoped_lock lock(mutex_);
      for (int cause = 0; cause < kCauseCount; ++cause) {
        if (counts[cause] != 0) {
          counts_[cause] += counts[cause];
          first_pieces_[cause] = std::min(first_pieces_[cause], index);
        }
      }
    }
  }

  const Pieces pieces_;
  std::mutex mutex_;
  CauseCounts counts_{};
  std::array<uint64_t, kCauseCount> first_pieces_;
};

void NoteExample(const Job& job, uint64_t element, uint64_t call_number, CauseTally& tally) {
  const Job one = Pieces(job, 1).Containing(element).job;
  const Results results = EvaluateBoth(one);
  for (uint32_t i = 0; i < kInputs; ++i) {
    std::memcpy(&tally.example_inputs[i], one.inputs[i], job.element_bytes);
  }
  std::memcpy(&tally.example_results[0], results.baseline, job.element_bytes);
  std::memcpy(&tally.example_results[1], results.cann, job.element_bytes);
  ToText(Unravel(element, job.output_shape))
      .copy(tally.example_index, sizeof(tally.example_index) - 1);
  tally.example_call = call_number;
}

void Examine(const SamebitsCall& call, const char* node, bool is_eager,
             const SamebitsTrails* trails, const Audit& audit) {
  std::string name = node;
  Table& table = audit.table;
  const Job job(call);
  const Differences differences(job, call.threads);
  if (is_eager) {
    name += " " + ToText(job.shapes[0]) + " " + ToText(job.shapes[1]);
  }
  Row& row = table.RowFor(name, job.op, job.dtype, job.semantics, is_eager);
  const uint64_t call_number = ++row.calls;
  row.elements += job.elements();
  const char* const op = Ops::kSpecs[job.op].name;
  if (call_number == 1) {
    Announce(kFirstSeen, row.key, op, "null", node);
    const std::string shapes = "[" + ToString(job.shapes[0]) + "," + ToString(job.shapes[1]) + "]";
    shapes.copy(row.shapes, shapes.size() < sizeof(row.shapes) ? shapes.size() : 0);
  }

  Sample sample{call_number, kCauseCount, call_number, 0};
  for (int index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    if (differences.Elements(cause) == 0) {
      continue;
    }
    CauseTally& tally = row.causes[cause];
    tally.elements += differences.Elements(cause);
    const uint64_t occurrence = ++tally.calls;
    const bool has_overflowed = cause <= kCreated && trails != nullptr &&
                                trails->has_only_overflows(trails->self) != 0 &&
                                differences.AreBothNonFinite();
    tally.overflowed_calls += has_overflowed ? 1 : 0;
    const uint64_t ranks_before = kNoOverflow * table.part;
    if (tally.example_rank < ranks_before + (has_overflowed ? kOverflowUnderBoth : kNoOverflow)) {
      const uint64_t element = differences.FirstElement(cause);
      const bool has_trails = trails != nullptr && cause <= kValue;
      const bool is_overflow = has_trails && trails->has_an_overflow_at(trails->self, element) != 0;
      const int kind = has_overflowed ? kOverflowUnderBoth
                       : is_overflow  ? kOverflowUnderOne
                                      : kNoOverflow;
      const uint64_t rank = ranks_before + kind;
      if (tally.example_rank < rank && tally.example_rank.exchange(rank) != rank) {
        tally.example_order = ++table.examples;
        NoteExample(job, element, call_number, tally);
        Announce(cause + kExampleStep * kind, row.key, op,
                 has_trails ? trails->sources_at(trails->self, element) : "null", node);
      }
    }
    if (sample.cause == kCauseCount && IsDue(occurrence)) {
      sample = {call_number, cause, occurrence, differences.FirstElement(cause)};
    }
  }
  if (table.sample_limit != 0 && IsDue(sample.occurrence) && job.elements() != 0) {
    Keep(sample, name, job, table, audit.folder);
  }
}

// Where the audit counts the calls of that op, or null if it does not watch other ops.
WatchedType* CountsOf(const SamebitsOtherCall& call, const Audit& audit) {
  return audit.table.watches_other_ops != 0 ? audit.table.Watched(call.op) : nullptr;
}

void ExamineOther(const SamebitsOtherCall& call, const Audit& audit) {
  WatchedType* const counts = CountsOf(call, audit);
  const Hits hits = counts == nullptr ? Hits{} : FindHits(call);
  if (hits.elements == 0) {
    return;
  }
  ++counts->calls_hit;
  counts->elements_hit += hits.elements;
  const std::string name =
      std::string(hits.are_tiny ? "tiny " : "hit ") + call.op + ' ' + call.node;
  if (audit.table.IsNew(name)) {
    const uint64_t key = std::hash<std::string>()(name);
    const std::string fields = std::to_string(key) + ", \"" + call.op + "\", " +
                               std::to_string(call.dtype) + ", " + ToText(hits.first_index) + ", " +
                               ToText(hits.first_inputs) + (hits.are_tiny ? ", true" : ", false");
    events::Append(audit.folder.c_str(), "ConditionMet", fields.c_str(), call.node);
    Announce(kFirstSeen, key, call.op, "null", call.node);
  }
}

}  // namespace
}  // namespace samebits::audit

int32_t samebits_audit_table_bytes() { return sizeof(samebits::audit::Table); }

using samebits::audit::Audit;
using samebits::audit::first_audit;
using samebits::audit::ForEachAudit;

void samebits_audit_start(void* table, const char* folder) {
  const std::scoped_lock lock(samebits::audit::list_mutex);
  first_audit = new Audit{*static_cast<samebits::audit::Table*>(table), folder, first_audit.load()};
}

int32_t samebits_audit_stop(const void* table) {
  const std::scoped_lock lock(samebits::audit::list_mutex);
  for (std::atomic<Audit*>* link = &first_audit; *link != nullptr; link = &link->load()->next) {
    Audit* const audit = *link;
    if (&audit->table == table) {
      *link = audit->next.load();
      audit->has_stopped = true;
      return static_cast<int32_t>(audit->users == 0);
    }
  }
  return 1;
}

int32_t samebits_audit_is_on() { return static_cast<int32_t>(first_audit != nullptr); }

void samebits_audit_node_type(const char* type) {
  ForEachAudit([&](const Audit& audit) {
    if (samebits::audit::WatchedType* watched = audit.table.Watched(type)) {
      ++watched->sightings;
    }
  });
}

void samebits_audit_other_node(const char* node) {
  ForEachAudit(
      [&](const Audit& audit) { audit.table.other_nodes += audit.table.IsNew(node) ? 1 : 0; });
}

void samebits_audit_variable_is_not_finite() {
  ForEachAudit([](const Audit& audit) { ++audit.table.non_finite_updates; });
}

int32_t samebits_audit_other_call(const SamebitsOtherCall* call) {
  bool is_unusual = false;
  ForEachAudit([&](const Audit& audit) {
    if (samebits::audit::WatchedType* counts = CountsOf(*call, audit)) {
      ++counts->calls;
      is_unusual = is_unusual || samebits::audit::CouldMeetCondition(*call);
    }
  });
  return static_cast<int32_t>(is_unusual);
}

void samebits_audit_examine_other_call(const SamebitsOtherCall* call) {
  ForEachAudit([&](const Audit& audit) { ExamineOther(*call, audit); });
}

int32_t samebits_audit_watches(const char* op) {
  bool watches = false;
  ForEachAudit([&](const Audit& audit) {
    watches = watches || (audit.table.watches_other_ops != 0 && samebits::audit::HasCondition(op));
  });
  return static_cast<int32_t>(watches);
}

void samebits_audit(const SamebitsCall* call, int32_t baseline, const char* node, int32_t is_eager,
                    const SamebitsTrails* trails) {
  SamebitsCall under_baseline = *call;
  under_baseline.semantics = baseline;
  ForEachAudit(
      [&](const Audit& audit) { Examine(under_baseline, node, is_eager != 0, trails, audit); });
}

void samebits_audit_expect(int32_t op, const char* node) {
  ForEachAudit([&](const Audit& audit) {
    const std::string fields = std::to_string(op);
    if (audit.table.IsNew(fields + ' ' + node)) {
      samebits::events::Append(audit.folder.c_str(), "Expected", fields.c_str(), node);
    }
  });
}

void samebits_audit_escape(int32_t op, const char* node, const char* reason) {
  ForEachAudit(
      [&](const Audit& audit) { ++audit.table.RowFor(node, op, {}, {}, false, reason).calls; });
}

void samebits_audit_gap(const char* reason) {
  ForEachAudit([&](const Audit& audit) {
    if (audit.table.IsNew(reason)) {
      samebits::events::Append(audit.folder.c_str(), "Gap", "", reason);
    }
  });
}

void samebits_add(uint64_t* counter, uint64_t count) {  // NOLINT(readability-non-const-parameter)
  __atomic_fetch_add(counter, count, __ATOMIC_RELAXED);
}
