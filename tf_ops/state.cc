#include "tf_ops/state.h"

#include <algorithm>

namespace samebits_tf {
namespace {

std::atomic<uint64_t*> counters{nullptr};
std::atomic<uint64_t> own_counts{0};
std::atomic<uint32_t> chosen_ops{0};
std::atomic<uint32_t> ops_with_rules{0};
std::atomic<int32_t> rules{kOwnRules};

}  // namespace

std::atomic<int32_t> backend{SAMEBITS_SIM};
std::atomic<uint64_t> eager_calls{0};

const std::vector<SamebitsOp>& Ops() {
  static const auto* const ops = [] {
    auto* all = new std::vector<SamebitsOp>;
    SamebitsOp op;
    while (samebits_op(static_cast<int32_t>(all->size()), &op) != 0) {
      all->push_back(op);
    }
    return all;
  }();
  return *ops;
}

int32_t FindOp(const std::string& type) {
  const auto op = std::find_if(Ops().begin(), Ops().end(), [&](const SamebitsOp& candidate) {
    return type == candidate.name || type == kOwnPrefix + std::string(candidate.name);
  });
  return op == Ops().end() ? -1 : static_cast<int32_t>(op - Ops().begin());
}

bool IsChosen(int32_t op) { return (chosen_ops >> op & 1U) != 0; }

int32_t RulesOf(int32_t op) { return (ops_with_rules >> op & 1U) != 0 ? rules.load() : kOwnRules; }

int32_t FindServedOp(const std::string& type) {
  const int32_t op = FindOp(type);
  return op >= 0 && type == Ops()[op].name && !IsChosen(op) ? -1 : op;
}

void Count(int32_t op, Counter counter) {
  // The table may be a file that other processes count in too.
  if (uint64_t* table = counters) {
    samebits_add(&table[op * kCountersPerOp + counter], 1);
  }
  ++own_counts;
}

void NoteXlaIsOff() {
  Count(0, kTakenFromXla);
  samebits_audit_node_type("taken from XLA");
}

}  // namespace samebits_tf

extern "C" SAMEBITS_API void samebits_tf_set_counters(uint64_t* table) {
  samebits_tf::counters = table;
}

// Grows with each launch of this process, whatever others add to the table.
extern "C" SAMEBITS_API uint64_t samebits_tf_own_counts() { return samebits_tf::own_counts; }

// Bit n stands for op n.
extern "C" SAMEBITS_API void samebits_tf_choose(uint32_t ops) { samebits_tf::chosen_ops = ops; }

// Every other op keeps its own rules.
extern "C" SAMEBITS_API void samebits_tf_set_semantics(uint32_t ops, int32_t semantics) {
  samebits_tf::rules = semantics;
  samebits_tf::ops_with_rules = ops;
}

extern "C" SAMEBITS_API uint64_t samebits_tf_eager_calls() { return samebits_tf::eager_calls; }

extern "C" SAMEBITS_API void samebits_tf_set_backend(int32_t backend) {
  samebits_tf::backend = backend;
}
