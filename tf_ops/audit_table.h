// The audit's findings, in a file that every process of a run maps. It takes no lock, so a process
// may fork or be killed at any point. python/samebits/parity/audit_table.py reads it.
#ifndef TF_OPS_AUDIT_TABLE_H_
#define TF_OPS_AUDIT_TABLE_H_

#include <atomic>
#include <cstdint>
#include <string>

#include "tf_ops/causes.h"

namespace samebits_tf {

using Shared = std::atomic<uint64_t>;

// One cause in one node.
struct Finding {
  Shared elements;
  Shared calls;
  Shared example_call;     // counted from 1; set once the rest of the example is there
  uint64_t example_order;  // among all of the run's examples
  uint32_t example_inputs[2];
  uint32_t example_results[2];  // by SamebitsSemantics
  char example_index[64];
};

struct AuditRow {
  Shared key;
  Shared calls;
  Shared elements;
  int32_t op;
  int32_t dtype;
  Finding findings[kCauseCount];
  char name[448];
};

struct AuditTable {
  static constexpr uint64_t kRows = 2048;

  // Adds the row if it is new. Once the table is full, new names share one row for each op and
  // type. Names that are `plentiful` get only half of it, so that they cannot crowd the others out.
  AuditRow& Row(const std::string& name, int32_t op, int32_t dtype, bool plentiful);

  Shared rows_used;
  Shared examples;
  Shared failed_calls;
  Shared sampled_bytes;
  Shared samples_over_limit;
  Shared samples_lost;
  AuditRow rows[kRows];
};

}  // namespace samebits_tf

#endif  // TF_OPS_AUDIT_TABLE_H_
