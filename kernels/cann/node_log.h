// Says what became of our nodes, since GE offers no count of launches.
#ifndef KERNELS_CANN_NODE_LOG_H_
#define KERNELS_CANN_NODE_LOG_H_

#include <string>

#include "kernels/ops/op_spec.h"

namespace samebits::cann {

// Adds the event Placed to the run's log, if there is one.
void Log(const char* kind, const OpSpec& spec, const std::string& text);

}  // namespace samebits::cann

#endif  // KERNELS_CANN_NODE_LOG_H_
