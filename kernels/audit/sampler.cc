#include "kernels/audit/sampler.h"

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "kernels/audit/pieces.h"
#include "kernels/events/log.h"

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

void Keep(const Sample& sample, const std::string& node, const Job& job, Table& table,
          const std::string& folder) {
  const uint64_t limit_bytes = table.sample_limit;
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
  const std::string payload = "sample-" + std::to_string(ticket);
  const std::string path = folder + "/" + payload;
  std::ofstream file(path, std::ios::binary);
  for (uint32_t i = 0; i < kInputs; ++i) {
    file.write(reinterpret_cast<const char*>(piece.inputs[i]),
               static_cast<std::streamsize>(piece.input_bytes[i]));
  }
  file.close();
  std::string fields =
      std::to_string(sample.cause) + ", " + std::to_string(job.op) + ", " +
      std::to_string(static_cast<int>(job.dtype)) + ", " +
      std::to_string(static_cast<int>(KernelRules(Ops::kSpecs[job.op], job.semantics))) + ", " +
      std::to_string(sample.call_number) + ", \"" + payload + '"';
  for (const Shape& shape : {job.output_shape, Unravel(first, job.output_shape), piece.shapes[0],
                             piece.shapes[1], job.shapes[0], job.shapes[1]}) {
    fields += ", " + ToText(shape);
  }
  if (file.fail() || !events::Append(folder.c_str(), "Sample", fields.c_str(), name.c_str())) {
    std::remove(path.c_str());
    ++table.samples_lost;
  }
}

}  // namespace samebits::audit
