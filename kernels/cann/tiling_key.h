// The tiling key, by which GE picks a kernel. CANN compiles each key apart, so a launch loads only
// the code that it runs. python/samebits/routes/adapter/project.py writes a branch for each.
#ifndef KERNELS_CANN_TILING_KEY_H_
#define KERNELS_CANN_TILING_KEY_H_

#include <cstdint>

#include "kernels/ops/op_spec.h"

namespace samebits::cann {

// A key is kSemanticsCount * kind + the rule set. The first kind is the witness, which writes the
// build's signature instead of computing. Then come the paths, which use only the keys of the rule
// sets that have a kernel of their own.
constexpr uint32_t kWitnessKind = 0;
constexpr uint32_t kFirstPathKind = 1;

constexpr uint32_t kFlatKeys = kSemanticsCount * (kFirstPathKind + kFlatPaths);
template <typename Op>
constexpr uint32_t kKeysOf = kSemanticsCount * (kFirstPathKind + kPathsOf<Op::kSpec.shapes>);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_TILING_KEY_H_
