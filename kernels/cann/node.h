// What a node of ours looks like to CANN's graph engine (GE).
#ifndef KERNELS_CANN_NODE_H_
#define KERNELS_CANN_NODE_H_

#include <optional>
#include <string>

#include "kernels/ops/op_list.h"

namespace samebits::cann {

// The GE type, which is also the name of our own TensorFlow op. Under the built-in name, our tiling
// could meet the built-in kernel.
inline std::string OwnType(const OpSpec& spec) { return std::string("Samebits") + spec.name; }

// The declared attributes. GE keys its cache of compiled kernels on them and not on the source, so
// the last one, whose default is a hash of the source, keeps an older kernel from being reused.
constexpr char kSemanticsAttribute[] = "semantics";
constexpr char kWitnessAttribute[] = "witness";
constexpr char kBuildAttribute[] = "build_id";

// The parser sets these on a node of a type that we lack: the type of CANN's own op, which is to
// take the node's place, and the names of the attributes that came from TensorFlow.
constexpr char kBuiltInMark[] = "_samebits_built_in";
constexpr char kTfAttributesMark[] = "_samebits_attributes";

// Throws std::invalid_argument, with the cause and the cure, if the op lacks this type.
void RequireOwnType(const OpSpec& spec, std::optional<DType> dtype);

// Throws std::invalid_argument, listing the names, if there is no such rule set.
Semantics SemanticsNamed(const std::string& name);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_NODE_H_
