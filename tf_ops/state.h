// What Python sets and every kernel of the glue reads. See state.cc for the setters.
#ifndef TF_OPS_STATE_H_
#define TF_OPS_STATE_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/runtime/samebits.h"

namespace samebits_tf {

// The columns of the table of counters, which has a row for each op. The first three are in the
// order of SamebitsSemantics.
enum Counter : uint8_t {
  kTensorFlowLaunches,
  kCannLaunches,
  kXlaLaunches,
  kTakenFromXla,  // only in the first row, and it matters only whether it is 0
  kCompiledByXla,
  kTakeovers,
  kCountersPerOp
};

const std::vector<SamebitsOp>& Ops();

// Our own op has the name of TensorFlow's with this prefix, as in SamebitsMulNoNan.
constexpr char kOwnPrefix[] = "Samebits";

// The index of the op that a node of this type is, as TensorFlow's op or as our own, or else -1.
int32_t FindOp(const std::string& type);

// Whether the user has chosen to have TensorFlow's own op taken over.
bool IsChosen(int32_t op);

// As FindOp, but -1 for an op of TensorFlow's that was not chosen.
int32_t FindServedOp(const std::string& type);

void Count(int32_t op, Counter counter);

// Tells the launcher and each audit that XLA was switched off for some node.
void NoteXlaIsOff();

extern std::atomic<int32_t> backend;
// The rule set of that op of TensorFlow's, once it is taken over.
constexpr int32_t kOwnRules = -1;  // XLA's where XLA would have compiled the node
int32_t RulesOf(int32_t op);

// Grows with each eager call that reaches a kernel of ours.
extern std::atomic<uint64_t> eager_calls;

}  // namespace samebits_tf

#endif  // TF_OPS_STATE_H_
