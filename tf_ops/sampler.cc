#include "tf_ops/sampler.h"

#include <algorithm>
#include <cstdio>
#include <fstream>

namespace samebits_tf {
namespace {

constexpr uint64_t kMaxSampleElements = 65536;
constexpr uint64_t kMinSamples = 32;
constexpr uint64_t kMaxSamples = 1024;
// More than a finished file adds to its three tensors and the node's name.
constexpr uint64_t kFileOverheadBytes = 8192;
constexpr size_t kMaxNodeBytes = 1024;
// The name is stored as JSON, which may spell a byte in six.
constexpr uint64_t kStoredBytesPerNodeByte = 6;

// How full the recording may be with this sample in it. Ordinary calls come first in a run, and
// must leave room for the NaN that comes late.
uint64_t Allowance(const Sample& sample, uint64_t limit) {
  if (sample.cause > kSubnormal) {
    return limit / 2;
  }
  return sample.cause == kSubnormal || sample.occurrence > 1 ? limit / 4 * 3 : limit;
}

// Returns the new total, which no other sample gets, or 0 if there is no room.
uint64_t Reserve(Shared& total, uint64_t bytes, uint64_t allowance) {
  uint64_t before = total;
  while (before + bytes <= allowance) {
    if (total.compare_exchange_weak(before, before + bytes)) {
      return before + bytes;
    }
  }
  return 0;
}

}  // namespace

void Sampler::Keep(const Sample& sample, const std::string& node, const SamebitsCall& call,
                   const Dims& shape, AuditTable& table) const {
  const int64_t element_bytes = ElementBytes(call.dtype);
  const uint64_t max_size =
      std::min(kMaxSampleElements, limit_bytes / kMinSamples / (3 * element_bytes) + 1);
  const Window window =
      Windows(call, shape, static_cast<int64_t>(max_size)).Containing(sample.element);
  const std::string name = node.substr(0, kMaxNodeBytes);
  const uint64_t bytes =
      (Product(window.dims[0]) + Product(window.dims[1]) + window.size) * element_bytes +
      name.size() * kStoredBytesPerNodeByte + kFileOverheadBytes;
  const uint64_t ticket = Reserve(table.sampled_bytes, std::max(bytes, limit_bytes / kMaxSamples),
                                  Allowance(sample, limit_bytes));
  if (ticket == 0) {
    ++table.samples_over_limit;
    return;
  }
  // A line of JSON, the two inputs, and the node's name. Not operator<< on numbers, which follows
  // the program's locale.
  const std::string header =
      ToText({call.op, call.dtype, static_cast<int64_t>(sample.call_number), sample.cause});
  const std::string path = folder + "/" + std::to_string(ticket);
  std::ofstream file(path, std::ios::binary);
  file << "[" << header << ", " << ToText(shape) << ", " << ToText(Unravel(window.first, shape))
       << ", " << ToText(window.dims[0]) << ", " << ToText(window.dims[1]) << "]\n";
  for (int i = 0; i < 2; ++i) {
    file.write(window.data[i], Product(window.dims[i]) * element_bytes);
  }
  file << name;
  file.close();
  if (file.fail() || std::rename(path.c_str(), (path + ".sample").c_str()) != 0) {
    std::remove(path.c_str());
    ++table.samples_lost;
  }
}

}  // namespace samebits_tf
