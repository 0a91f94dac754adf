// The audit's findings, in a file that every process of a run maps. It takes no lock, so a process
// may fork or be killed at any point. python/samebits/tools/audit/table.py reads it.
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
  SharedCount example_call;  // counted from 1; set once the rest of the example is there
  uint64_t example_order;    // among all of the run's examples
  uint32_t example_inputs[2];
  uint32_t example_results[2];  // by SamebitsSemantics
  char example_index[64];
};

// One node.
struct Row {
  SharedCount key;  // a hash of its name, op and type; 0 in a free row
  SharedCount calls;
  SharedCount elements;
  uint32_t op;
  uint32_t dtype;
  CauseTally causes[kCauseCount];
  char escape[16];  // If it is not empty, the node was not examined, and this says why.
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
  Row& RowFor(const std::string& name, uint32_t op, DType dtype, bool is_eager,
              const std::string& escape = "");

  // Counts a node that is not of our ops, unless one of that name has been counted. Once the keys
  // are nearly full, a node may be counted twice.
  void CountOtherNode(const std::string& name);

  SharedCount rows_used;
  SharedCount examples;
  SharedCount failed_calls;
  SharedCount sampled_bytes;
  SharedCount samples_over_limit;
  SharedCount samples_lost;
  SharedCount other_nodes;
  SharedCount first_difference_time;  // in nanoseconds, by the clock that dates files
  char tensorflow_version[32];        // set by whoever starts the audit
  WatchedType watched_types[64];
  std::atomic<uint32_t> node_keys[kNodeKeys];  // hashes of the other nodes' names; 0 if free
  Row rows[kRows];
};

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_TABLE_H_
