// `samebits run --audit` and `--record`: evaluates a call under both rule sets, on the simulator.
#ifndef TF_OPS_AUDIT_H_
#define TF_OPS_AUDIT_H_

#include <string>

#include "kernels/runtime/samebits.h"
#include "tf_ops/windows.h"

namespace samebits_tf {

// Does nothing unless Python has asked for it. Call it before the launch, which may overwrite an
// input. `shape` is the output's.
void Audit(const SamebitsCall& call, const Dims& shape, const std::string& node,
           const std::string& op_type);

}  // namespace samebits_tf

#endif  // TF_OPS_AUDIT_H_
