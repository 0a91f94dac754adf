#include "tf_ops/audit.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <vector>

#include "tf_ops/audit_table.h"
#include "tf_ops/causes.h"
#include "tf_ops/sampler.h"

namespace samebits_tf {
namespace {

std::atomic<AuditTable*> audit_table{nullptr};
std::atomic<const Sampler*> audit_sampler{nullptr};

// One core, because a window is one thread's work. Smaller buffers are slower.
constexpr SamebitsChip kWindowChip{uint64_t{240} * 1024, 0, 1};

// By SamebitsSemantics, valid until this thread evaluates again. Null if the kernel failed.
using Results = std::array<const char*, 2>;

Results EvaluateBoth(const SamebitsCall& whole, const Window& window) {
  thread_local std::vector<uint32_t> memory(2 * kMaxCompared);
  SamebitsCall call{};
  call.op = whole.op;
  call.dtype = whole.dtype;
  call.backend = SAMEBITS_SIM;
  call.chip = kWindowChip;
  for (int i = 0; i < 2; ++i) {
    call.inputs[i] = {window.data[i], window.dims[i].data(), whole.inputs[i].rank};
  }
  Results results{};
  for (const int32_t semantics : {SAMEBITS_TENSORFLOW, SAMEBITS_CANN}) {
    call.semantics = semantics;
    call.output = &memory[semantics * kMaxCompared];
    SamebitsError error;
    if (samebits_run(&call, &error) != SAMEBITS_OK) {
      return {};
    }
    results[semantics] = static_cast<const char*>(call.output);
  }
  return results;
}

// Where and why the rule sets differ in one call.
class Survey {
 public:
  Survey(const SamebitsCall& call, const Dims& shape)
      : call_(call), windows_(call, shape, kMaxCompared) {
    first_windows_.fill(windows_.count());
    if (call.threads.parallel_for == nullptr || windows_.count() <= 1) {
      Visit(0, windows_.count());
      return;
    }
    call.threads.parallel_for(
        call.threads.pool, windows_.count(), 8 * kMaxCompared * ElementBytes(call.dtype),
        [](void* self, int64_t begin, int64_t end) {
          static_cast<Survey*>(self)->Visit(begin, end);
        },
        this);
  }

  bool failed() const { return failed_; }
  int64_t Elements(Cause cause) const { return counts_[cause]; }

  // Seldom needed, so it is found afterwards.
  int64_t FirstElement(Cause cause) const {
    const Window window = windows_.At(first_windows_[cause]);
    const Results results = EvaluateBoth(call_, window);
    return window.first + (results[0] == nullptr ? 0
                                                 : FirstWithCause(cause, call_.dtype, results[0],
                                                                  results[1], window.size));
  }

 private:
  void Visit(int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const Window window = windows_.At(index);
      const Results results = EvaluateBoth(call_, window);
      if (results[0] == nullptr) {
        failed_ = true;
        return;
      }
      const CauseCounts counts = CountCauses(call_.dtype, results[0], results[1], window.size);
      const std::lock_guard<std::mutex> lock(mutex_);  // NOLINT(modernize-use-scoped-lock): C++14
      for (int cause = 0; cause < kCauseCount; ++cause) {
        if (counts[cause] != 0) {
          counts_[cause] += counts[cause];
          first_windows_[cause] = std::min(first_windows_[cause], index);
        }
      }
    }
  }

  const SamebitsCall& call_;
  const Windows windows_;
  std::atomic<bool> failed_{false};
  std::mutex mutex_;
  CauseCounts counts_{};
  std::array<int64_t, kCauseCount> first_windows_;
};

void NoteExample(const SamebitsCall& call, const Dims& shape, int64_t element, uint64_t call_number,
                 Finding& finding) {
  const Window window = Windows(call, shape, 1).Containing(element);
  const Results results = EvaluateBoth(call, window);
  if (results[0] == nullptr) {
    return;
  }
  for (int i = 0; i < 2; ++i) {
    std::memcpy(&finding.example_inputs[i], window.data[i], ElementBytes(call.dtype));
    std::memcpy(&finding.example_results[i], results[i], ElementBytes(call.dtype));
  }
  ToText(Unravel(element, shape)).copy(finding.example_index, sizeof(finding.example_index) - 1);
  finding.example_call = call_number;
}

}  // namespace

void Audit(const SamebitsCall& call, const Dims& shape, const std::string& node,
           const std::string& op_type) {
  AuditTable* const table = audit_table;
  if (table == nullptr) {
    return;
  }
  const Survey survey(call, shape);
  if (survey.failed()) {
    ++table->failed_calls;
    return;
  }
  // TensorFlow names every eager call after its op, so only the shapes tell them apart.
  const bool is_unnamed = node == op_type;
  const std::string name = is_unnamed ? node + " " + ToText(DimsOf(call.inputs[0])) + " " +
                                            ToText(DimsOf(call.inputs[1]))
                                      : node;
  AuditRow& row = table->Row(name, call.op, call.dtype, is_unnamed);
  const uint64_t call_number = ++row.calls;
  row.elements += Product(shape);

  Sample sample{call_number, kCauseCount, call_number, 0};
  for (int index = 0; index < kCauseCount; ++index) {
    const auto cause = static_cast<Cause>(index);
    if (survey.Elements(cause) == 0) {
      continue;
    }
    Finding& finding = row.findings[cause];
    finding.elements += survey.Elements(cause);
    const uint64_t occurrence = ++finding.calls;
    if (occurrence == 1) {
      finding.example_order = ++table->examples;
      NoteExample(call, shape, survey.FirstElement(cause), call_number, finding);
    }
    if (sample.cause == kCauseCount && IsDue(occurrence)) {
      sample = {call_number, cause, occurrence, survey.FirstElement(cause)};
    }
  }
  const Sampler* const sampler = audit_sampler;
  if (sampler != nullptr && IsDue(sample.occurrence) && Product(shape) != 0) {
    sampler->Keep(sample, name, call, shape, *table);
  }
}

}  // namespace samebits_tf

// `sample_folder` is null for an audit that records nothing.
extern "C" SAMEBITS_API void samebits_tf_start_audit(samebits_tf::AuditTable* table,
                                                     const char* sample_folder,
                                                     uint64_t limit_bytes) {
  if (sample_folder != nullptr) {
    samebits_tf::audit_sampler = new samebits_tf::Sampler{sample_folder, limit_bytes};
  }
  samebits_tf::audit_table = table;
}
