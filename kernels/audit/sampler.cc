#include "kernels/audit/sampler.h"

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "kernels/audit/pieces.h"

namespace samebits::audit {
namespace {

constexpr uint64_t kMaxSampleElements = 65536;
constexpr uint64_t kMinSamples = 32;
constexpr uint64_t kMaxSamples = 1024;
// An upper bound on what a recording's file holds besides its three tensors and the node's name.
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
uint64_t Reserve(SharedCount& total, uint64_t bytes, uint64_t allowance) {
  uint64_t before = total;
  while (before + bytes <= allowance) {
    if (total.compare_exchange_weak(before, before + bytes)) {
      return before + bytes;
    }
  }
  return 0;
}

}  // namespace

void Sampler::Keep(const Sample& sample, const std::string& node, const Job& job,
                   Table& table) const {
  const uint64_t max_elements =
      std::min(kMaxSampleElements, limit_bytes / kMinSamples / (3 * job.element_bytes) + 1);
  const auto [first, piece] = Pieces(job, max_elements).Containing(sample.element);
  const std::string name = node.substr(0, kMaxNodeBytes);
  const uint64_t bytes = piece.input_bytes[0] + piece.input_bytes[1] + piece.output_bytes +
                         name.size() * kStoredBytesPerNodeByte + kFileOverheadBytes;
  const uint64_t ticket = Reserve(table.sampled_bytes, std::max(bytes, limit_bytes / kMaxSamples),
                                  Allowance(sample, limit_bytes));
  if (ticket == 0) {
    ++table.samples_over_limit;
    return;
  }
  // A line of JSON, the two inputs, and the node's name. Not operator<< on numbers, which follows
  // the program's locale.
  const Shape header{job.op, static_cast<int64_t>(job.dtype),
                     static_cast<int64_t>(sample.call_number), sample.cause};
  const std::string path = folder + "/" + std::to_string(ticket);
  std::ofstream file(path, std::ios::binary);
  file << "[" << ToText(header) << ", " << ToText(job.output_shape) << ", "
       << ToText(Unravel(first, job.output_shape)) << ", " << ToText(piece.shapes[0]) << ", "
       << ToText(piece.shapes[1]) << ", " << ToText(job.shapes[0]) << ", " << ToText(job.shapes[1])
       << "]\n";
  for (uint32_t i = 0; i < kInputs; ++i) {
    file.write(reinterpret_cast<const char*>(piece.inputs[i]),
               static_cast<std::streamsize>(piece.input_bytes[i]));
  }
  file << name;
  file.close();
  if (file.fail() || std::rename(path.c_str(), (path + ".sample").c_str()) != 0) {
    std::remove(path.c_str());
    ++table.samples_lost;
  }
}

}  // namespace samebits::audit
