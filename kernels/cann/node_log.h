// The launcher's log of what became of our nodes, since GE offers no count of launches.
#ifndef KERNELS_CANN_NODE_LOG_H_
#define KERNELS_CANN_NODE_LOG_H_

#include <string>

#include "kernels/ops/op_spec.h"

namespace samebits::cann {

// The launcher sets this variable to the log's path.
constexpr char kNodeLogVariable[] = "SAMEBITS_NODE_LOG";

// Adds the line "KIND OP TEXT", if there is a log.
void Log(const char* kind, const OpSpec& spec, const std::string& text);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_NODE_LOG_H_
