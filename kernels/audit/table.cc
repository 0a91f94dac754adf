#include "kernels/audit/table.h"

#include <cstring>
#include <functional>

namespace samebits::audit {
namespace {

// So many rows may have a node's name. The rest are for the nodes that are counted together, and
// for threads that pass this limit at the same moment.
constexpr uint64_t kNamedRows = Table::kRows - 256;

// Keeps both ends of a long name, since either may be what tells it from the next.
std::string Shortened(const std::string& name) {
  constexpr size_t kEnd = sizeof(Row::name) / 2 - 2;
  return name.size() < sizeof(Row::name)
             ? name
             : name.substr(0, kEnd) + "..." + name.substr(name.size() - kEnd);
}

Row* FindOrAdd(Table& table, const std::string& name, uint32_t op, DType dtype, Semantics baseline,
               const std::string& escape, uint64_t row_limit) {
  const std::string identity = name + '\0' + static_cast<char>(op) + static_cast<char>(dtype) +
                               static_cast<char>(baseline) + escape;
  const uint64_t key = std::hash<std::string>()(identity) | uint64_t{1} << 63U;
  for (uint64_t probe = 0; probe < Table::kRows; ++probe) {
    Row& row = table.rows[(key + probe) % Table::kRows];
    uint64_t found = row.key;
    if (found == 0 && table.rows_used >= row_limit) {
      return nullptr;
    }
    if (found == 0 && row.key.compare_exchange_strong(found, key)) {
      ++table.rows_used;
      row.op = op;
      row.dtype = static_cast<uint32_t>(dtype);
      row.baseline = static_cast<uint32_t>(baseline);
      escape.copy(row.escape, sizeof(row.escape) - 1);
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

Row& Table::RowFor(const std::string& name, uint32_t op, DType dtype, Semantics baseline,
                   bool is_eager, const std::string& escape) {
  Row* row = FindOrAdd(*this, name, op, dtype, baseline, escape, is_eager ? kRows / 2 : kNamedRows);
  if (row == nullptr) {
    row = FindOrAdd(*this, "(all further nodes and shapes)", op, dtype, baseline, escape, kRows);
  }
  return row != nullptr ? *row : rows[0];
}

bool Table::IsNew(const std::string& name) {
  const uint64_t hash = std::hash<std::string>()(name);
  const auto key = static_cast<uint32_t>(hash >> 32U) | 1U;
  for (uint64_t probe = 0; probe < 64; ++probe) {
    uint32_t found = 0;
    if (node_keys[(hash + probe) % kNodeKeys].compare_exchange_strong(found, key)) {
      break;
    }
    if (found == key) {
      return false;
    }
  }
  return true;
}

WatchedType* Table::Watched(const char* op) {
  for (WatchedType& watched : watched_types) {
    if (std::strncmp(watched.name, op, sizeof(watched.name)) == 0) {
      return &watched;
    }
  }
  return nullptr;
}

}  // namespace samebits::audit
