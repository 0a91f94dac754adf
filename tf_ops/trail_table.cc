#include "tf_ops/trail_table.h"

#include <pthread.h>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <unordered_map>

#include "tensorflow/core/common_runtime/dma_helper.h"
#include "tf_ops/virtual_slots.h"

namespace samebits_tf {
namespace {

constexpr size_t kMostArrays = 1024;

struct Entry {
  TrailPointer trail;
  tf::DataType type;  // Bitcast gives the same memory another.
};

using SourceKey = std::tuple<const void*, std::string, std::thread::id>;

constexpr size_t kDeleter = 1;  // the second of the two destructors, which come first

struct Trails {
  std::mutex mutex;
  std::unordered_map<const tf::TensorBuffer*, Entry> by_buffer;
  std::map<std::string, TrailPointer> by_array;
  std::map<void* const*, TableCopy> virtual_tables;
  std::map<SourceKey, Source> recent_sources;
  uint64_t edition = 0;
  uint64_t source_count = 0;
};
auto& trails = *new Trails;
std::atomic<uint64_t> trail_count{0};

using Lock = std::unique_lock<std::mutex>;

// A process may fork while another thread has the lock.
const int kForkHandlers = pthread_atfork([] { trails.mutex.lock(); }, [] { trails.mutex.unlock(); },
                                         [] { trails.mutex.unlock(); });

void Recount() { trail_count = trails.by_buffer.size() + trails.by_array.size(); }

void ForgetAndDelete(const tf::TensorBuffer* buffer) {
  {
    const Lock lock(trails.mutex);
    trails.by_buffer.erase(buffer);
    Recount();
  }
  void* const* const original = TableCopy::Of(buffer)->original;
  PointTo(buffer, original);
  reinterpret_cast<decltype(&ForgetAndDelete)>(original[kDeleter])(buffer);
}

// Gives this one buffer a destructor of ours, so that other values at its address do not get its
// trail. Holding a reference would keep kernels from reusing its memory, and AddN then sums in
// another order.
void NoticeTheEndOf(const tf::TensorBuffer* buffer) {
  void* const* const original = FunctionsOf(buffer);
  if (original[kDeleter] == reinterpret_cast<void*>(ForgetAndDelete)) {
    return;
  }
  TableCopy& ours = trails.virtual_tables[original];
  if (ours.original == nullptr) {
    ours = TableCopy(original);
    ours.functions[kDeleter] = reinterpret_cast<void*>(ForgetAndDelete);
  }
  PointTo(buffer, ours.functions.data());
}

}  // namespace

bool HasTrails() { return trail_count != 0; }

TrailPointer TrailOf(const tf::Tensor& tensor) {
  if (!HasTrails()) {
    return nullptr;
  }
  const Lock lock(trails.mutex);
  const auto found = trails.by_buffer.find(tf::DMAHelper::buffer(&tensor));
  if (found == trails.by_buffer.end() || found->second.type != tensor.dtype()) {
    return nullptr;
  }
  const auto labels = static_cast<int64_t>(found->second.trail->labels.size());
  return labels == 0 || labels == tensor.NumElements() ? found->second.trail : nullptr;
}

void SetTrail(const tf::Tensor& tensor, TrailPointer trail) {
  const tf::TensorBuffer* const buffer = tf::DMAHelper::buffer(&tensor);
  if (buffer == nullptr || !(trail || HasTrails())) {
    return;
  }
  const Lock lock(trails.mutex);
  if (trail) {
    NoticeTheEndOf(buffer);
    trails.by_buffer[buffer] = {std::move(trail), tensor.dtype()};
  } else {
    trails.by_buffer.erase(buffer);
  }
  Recount();
}

const TrailPointer& Unexamined() {
  static const auto& trail = *new TrailPointer(new Trail);
  return trail;
}

TrailPointer TrailOfArray(const std::string& name) {
  const Lock lock(trails.mutex);
  const auto found = trails.by_array.find(name);
  return found == trails.by_array.end() ? nullptr : found->second;
}

void SetTrailOfArray(const std::string& name, TrailPointer trail) {
  const Lock lock(trails.mutex);
  // Each step makes new arrays, and nothing tells of their end.
  if (trails.by_array.size() >= kMostArrays) {
    trails.by_array.clear();
  }
  trails.by_array[name] = std::move(trail);
  Recount();
}

void ForgetTrails() {
  const Lock lock(trails.mutex);
  trails.by_buffer.clear();
  trails.by_array.clear();
  trails.recent_sources.clear();
  Recount();
}

Source SourceAt(const void* kernel, const std::string& op, const std::string& detail,
                const std::string& node) {
  const Lock lock(trails.mutex);
  if (trails.edition != samebits_audit_edition()) {
    trails.edition = samebits_audit_edition();
    trails.recent_sources.clear();
  }
  // Threads share the kernel of an eager op, which is named after the op, but not its line.
  const auto thread = node == op ? std::this_thread::get_id() : std::thread::id();
  Source& source = trails.recent_sources[SourceKey{kernel, detail, thread}];
  if (!source) {
    source = Source(new uint64_t(++trails.source_count), [](const uint64_t* number) {
      samebits_audit_announce(SAMEBITS_SOURCE_HAS_GONE, *number, "", "null", "");
      delete number;
    });
    samebits_audit_announce(SAMEBITS_NEW_SOURCE, *source, op.c_str(), detail.c_str(), node.c_str());
  }
  return source;
}

}  // namespace samebits_tf

extern "C" SAMEBITS_API const void* samebits_tf_trail_count() { return &samebits_tf::trail_count; }
