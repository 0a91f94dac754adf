// How TensorFlow marks work for XLA, and how we mark the nodes that we have taken from XLA.
#ifndef TF_OPS_XLA_MARKS_H_
#define TF_OPS_XLA_MARKS_H_

#include "tensorflow/core/framework/function.h"
#include "tf_ops/kernel.h"

namespace samebits_tf {

// On a node that XLA would have compiled.
constexpr char kTakenFromXlaMark[] = "_samebits_taken_from_xla";
// On one of those in an automatic cluster, which TensorFlow may also run without XLA, as it does
// the first time that a shape changes.
constexpr char kClusteredMark[] = "_samebits_clustered";
// On one of an op that was not chosen, which has become our own op only to keep XLA's rules.
constexpr char kUnchosenMark[] = "_samebits_unchosen";

// jit_compile=True puts the first on a function and its callers, and TensorFlow 1 the second.
constexpr char kMustCompile[] = "_XlaMustCompile";
constexpr char kCompile[] = "_XlaCompile";

template <typename Definition>
bool HasMark(const Definition& definition, const char* name) {
  const auto mark = definition.attr().find(name);
  return mark != definition.attr().end() && mark->second.b();
}

inline bool CallsCompiledFunction(const tf::NodeDef& node,
                                  const tf::FunctionLibraryDefinition& library) {
  const auto callee = node.attr().find("f");
  const tf::FunctionDef* function =
      library.Find(callee == node.attr().end() ? node.op() : callee->second.func().name());
  return HasMark(node, kMustCompile) || (function != nullptr && (HasMark(*function, kMustCompile) ||
                                                                 HasMark(*function, kCompile)));
}

}  // namespace samebits_tf

#endif  // TF_OPS_XLA_MARKS_H_
