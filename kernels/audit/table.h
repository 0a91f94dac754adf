// The counts of a run, in a file that every process of it maps. It takes no lock, so a process may
// fork or be killed at any point. python/samebits/native/table.py mirrors it.
#ifndef KERNELS_AUDIT_TABLE_H_
#define KERNELS_AUDIT_TABLE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "kernels/audit/causes.h"

namespace samebits::audit {

using SharedCount = std::atomic<uint64_t>;

// One cause in one node.
struct CauseTally {
  SharedCount elements;
  SharedCount calls;
  SharedCount overflowed_calls;  // of those, the ones that overflowed under both sets of rules
  // A new example is taken when this grows. It is three times the part of the run, and an
  // ExampleKind.
  SharedCount example_rank;
  SharedCount example_call;  // counted from 1; set once the rest of the example is there
  uint64_t example_order;    // among all of the run's examples
  uint32_t example_inputs[2];
  uint32_t example_results[2];  // under the row's baseline, and under CANN's rules
  char example_index[64];
};

// One node.
struct Row {
  SharedCount key;  // a hash of its name, op, type and baseline; 0 in a free row
  SharedCount calls;
  SharedCount elements;
  uint32_t op;
  uint32_t dtype;
  uint32_t baseline;  // the rule set that CANN's is held against
  CauseTally causes[kCauseCount];
  char escape[68];  // If it is not empty, the node was not examined, and this says why.
  char shapes[96];  // of its first call's inputs, as JSON; empty if they do not fit
  char name[448];
};

// An op that we do not take over, and whether the program's graphs hold it.
struct WatchedType {
  char name[32];  // set by whoever makes the table
  SharedCount sightings;
  // With --other-ops: its calls, those whose inputs meet its condition, and the elements that do.
  SharedCount calls;
  SharedCount calls_hit;
  SharedCount elements_hit;
};

struct Table {
  static constexpr uint64_t kRows = 2048;
  static constexpr uint64_t kNodeKeys = 1 << 17;

  // Adds the row if it is new. Once the table is full, new names share one row for each op and
  // type. Eager calls take a row for each shape, so they get only half of the table, and cannot
  // crowd a graph's nodes out.
  Row& RowFor(const std::string& name, uint32_t op, DType dtype, Semantics baseline, bool is_eager,
              const std::string& escape = "");

  // Whether this is the first time that the name is asked about. Once the keys are nearly full, the
  // answer may be yes twice.
  bool IsNew(const std::string& name);

  // Null for an op that is not among `watched_types`.
  WatchedType* Watched(const char* op);

  uint64_t counters[512];  // the glue's: see tf_ops/state.h
  // These two are set by whoever makes the table.
  uint64_t sample_limit;  // in bytes of the finished recording; 0 if nothing is recorded
  uint64_t watches_other_ops;
  // A reader that reports on a run in parts counts this up. Each part gets examples of its own.
  SharedCount part;
  SharedCount rows_used;
  SharedCount examples;
  SharedCount failed_calls;
  SharedCount sampled_bytes;
  SharedCount samples_over_limit;
  SharedCount samples_lost;
  SharedCount other_nodes;
  SharedCount non_finite_updates;  // of variables
  char tensorflow_version[32];     // set by whoever starts the audit
  WatchedType watched_types[64];
  std::atomic<uint32_t> node_keys[kNodeKeys];  // for IsNew: hashes of names; 0 if free
  Row rows[kRows];
};

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_TABLE_H_
