// Puts our kernel behind TensorFlow's own ops, for the types that both have. Graphs stay as they
// are.
#include <mutex>
#include <set>

#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/node_def.pb.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tf_ops/kernel.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

// Two kernels of one priority are an error, and a library that is loaded later would choose 1 or 2.
constexpr int32_t kPriorityMargin = 950;

void TakeOver(const char* op_name, tf::DataType type, bool priority_works) {
  tf::NodeDef node;
  node.set_op(op_name);
  tf::AddNodeAttr("T", type, &node);
  const tf::KernelDef* stock = nullptr;
  if (!tf::FindKernelDef(tf::DeviceType(tf::DEVICE_CPU), node, &stock, nullptr).ok()) {
    return;
  }
  if (!priority_works) {
    // TensorFlow 1 refuses two kernels that match, so the stock one is left with no type to match.
    // Unlike a label on each node, this reaches eager calls and constant folding too.
    const_cast<tf::KernelDef*>(stock)
        ->mutable_constraint(0)
        ->mutable_allowed_values()
        ->mutable_list()
        ->set_type(0, tf::DT_INVALID);
  }
  RegisterKernel(op_name, type, stock->priority() + kPriorityMargin);
}

}  // namespace
}  // namespace samebits_tf

// Takes the chosen ops, each only once, because registering twice is fatal.
extern "C" SAMEBITS_API void samebits_tf_take_over(int32_t semantics, int32_t priority_works) {
  samebits_tf::stock_semantics = semantics;
  static std::mutex mutex;
  static std::set<int32_t> taken;
  const std::lock_guard<std::mutex> lock(mutex);  // NOLINT(modernize-use-scoped-lock): C++14
  for (int32_t index = 0; index < static_cast<int32_t>(samebits_tf::Ops().size()); ++index) {
    if (!samebits_tf::IsChosen(index) || !taken.insert(index).second) {
      continue;
    }
    const SamebitsOp& op = samebits_tf::Ops()[index];
    for (int32_t dtype = 0; dtype < samebits_tf::kTypeCount; ++dtype) {
      if ((op.dtypes >> dtype & 1) != 0) {
        samebits_tf::TakeOver(op.name, samebits_tf::kTypes[dtype], priority_works != 0);
      }
    }
    samebits_tf::Count(index, samebits_tf::kTakeovers);
  }
}
