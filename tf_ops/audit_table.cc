#include "tf_ops/audit_table.h"

#include <functional>

namespace samebits_tf {
namespace {

// The rest is for the shared rows, and for threads that pass the limit together.
constexpr uint64_t kNamedRows = AuditTable::kRows - 256;

// Keeps both ends of a long name, since either may be what tells it from the next.
std::string Shortened(const std::string& name) {
  constexpr size_t kEnd = sizeof(AuditRow::name) / 2 - 2;
  return name.size() < sizeof(AuditRow::name)
             ? name
             : name.substr(0, kEnd) + "..." + name.substr(name.size() - kEnd);
}

AuditRow* FindOrAdd(AuditTable& table, const std::string& name, int32_t op, int32_t dtype,
                    uint64_t row_limit) {
  const std::string identity = name + '\0' + static_cast<char>(op) + static_cast<char>(dtype);
  const uint64_t key = std::hash<std::string>()(identity) | uint64_t{1} << 63U;  // 0 is a free row
  for (uint64_t probe = 0; probe < AuditTable::kRows; ++probe) {
    AuditRow& row = table.rows[(key + probe) % AuditTable::kRows];
    uint64_t found = row.key;
    if (found == 0 && table.rows_used >= row_limit) {
      return nullptr;
    }
    if (found == 0 && row.key.compare_exchange_strong(found, key)) {
      ++table.rows_used;
      row.op = op;
      row.dtype = dtype;
      Shortened(name).copy(row.name, sizeof(row.name) - 1);
      return &row;
    }
    if (found == key) {
      return &row;
    }
  }
  return nullptr;
}

}  // namespace

AuditRow& AuditTable::Row(const std::string& name, int32_t op, int32_t dtype, bool plentiful) {
  AuditRow* row = FindOrAdd(*this, name, op, dtype, plentiful ? kRows / 2 : kNamedRows);
  if (row == nullptr) {
    row = FindOrAdd(*this, "(all further nodes and shapes)", op, dtype, kRows);
  }
  return row != nullptr ? *row : rows[0];
}

}  // namespace samebits_tf
