// The glue as one translation unit, because TensorFlow's headers are nearly all of the time.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "tf_ops/accounting.cc"
#include "tf_ops/earlier_kernels.cc"
#include "tf_ops/graph_watch.cc"
#include "tf_ops/host_watch.cc"
#include "tf_ops/kernel.cc"
#include "tf_ops/kernel_watch.cc"
#include "tf_ops/nan_watch.cc"
#include "tf_ops/own_ops.cc"
#include "tf_ops/state.cc"
#include "tf_ops/takeover.cc"
#include "tf_ops/unported.cc"
#include "tf_ops/xla_switch.cc"
// NOLINTEND(bugprone-suspicious-include)
