#include "kernels/audit/news.h"

#include <pthread.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "kernels/runtime/errors.h"
#include "kernels/runtime/samebits.h"

namespace samebits::audit {
namespace {

struct Item {
  std::string record;
  Item* earlier;
};

// A list without a lock, so that a process may fork at any point.
std::atomic<Item*> newest{nullptr};
std::atomic<uint64_t> edition{1};

}  // namespace

void Announce(int32_t what, uint64_t key, const char* op, const char* detail, const char* node) {
  const std::string fields = std::to_string(pthread_self()) + ", " + std::to_string(what) + ", " +
                             std::to_string(key) + ", \"" + op + "\", " + detail;
  auto* const item = new Item{"News\t[" + fields + "]\t" + node + '\0', newest};
  while (!newest.compare_exchange_weak(item->earlier, item)) {
  }
}

}  // namespace samebits::audit

void samebits_audit_announce(int32_t what, uint64_t key, const char* op, const char* detail,
                             const char* node) {
  samebits::ReportErrors(nullptr, [&] { samebits::audit::Announce(what, key, op, detail, node); });
}

uint64_t samebits_audit_edition() { return samebits::audit::edition; }

const void* samebits_audit_news_flag() { return &samebits::audit::newest; }

const char* samebits_audit_take_news(uint64_t* size) {
  using samebits::audit::Item;
  thread_local std::string records;
  std::vector<std::unique_ptr<Item>> items;
  ++samebits::audit::edition;
  for (Item* item = samebits::audit::newest.exchange(nullptr); item != nullptr;
       item = item->earlier) {
    items.emplace_back(item);
  }
  records.clear();
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    records += (*item)->record;
  }
  *size = records.size();
  return records.data();
}
