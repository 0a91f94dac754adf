#include "tf_ops/takeover.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "tensorflow/core/framework/device_base.h"
#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/node_def.pb.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/platform/env.h"
#include "tensorflow/core/public/version.h"
#include "tf_ops/earlier_kernels.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

// Our priority is far above TensorFlow's. Two kernels of one priority are an error, and a library
// that is loaded later is likely to choose 1 or 2.
constexpr int32_t kPriorityMargin = 950;

bool priority_works = true;
bool may_have_kernels = false;  // whether TensorFlow has done any work yet
std::mutex registry_mutex;
// TensorFlow's own kernels, by op and type. Once ours is registered, no other can be made.
auto& stock_kernels =
    *new std::map<std::pair<std::string, tf::DataType>, std::unique_ptr<tf::OpKernel>>;

// A node of that op and type, and TensorFlow's kernel for it on that device, or null if it has
// none.
const tf::KernelDef* FindStock(const std::string& op_name, tf::DataType type,
                               const std::string& device, tf::NodeDef& node) {
  const tf::OpDef* definition = nullptr;
  if (!tf::OpRegistry::Global()->LookUpOpDef(op_name, &definition).ok()) {
    return nullptr;
  }
  node.set_name(op_name);
  node.set_op(op_name);
  for (const auto& input : definition->input_arg()) {
    node.add_input(input.name());
  }
  tf::AddNodeAttr("T", type, &node);
  const tf::KernelDef* stock = nullptr;
  // A kernel may be registered for a type that its op does not allow.
  const bool found = tf::ValidateNodeDef(node, *definition).ok() &&
                     tf::FindKernelDef(tf::DeviceType(device), node, &stock, nullptr).ok();
  return found ? stock : nullptr;
}

void Outrank(const tf::KernelDef& stock, tf::DataType type, KernelFactory factory) {
  if (!priority_works) {
    // TensorFlow 1 refuses two kernels that match, so the stock one no longer matches this type.
    // Unlike a label on each node, this reaches eager calls and constant folding too.
    auto& types = *const_cast<tf::KernelDef&>(stock)
                       .mutable_constraint(0)
                       ->mutable_allowed_values()
                       ->mutable_list()
                       ->mutable_type();
    std::replace(types.begin(), types.end(), int{type}, int{tf::DT_INVALID});
  }
  RegisterKernel(stock.op(), type, stock.device_type(), stock.priority() + kPriorityMargin,
                 factory);
}

bool HasKernelOnAnotherDevice(const std::string& op_name, tf::DataType type) {
  const std::set<std::string> devices = OtherDevicesOf(op_name);
  return std::any_of(devices.begin(), devices.end(), [&](const std::string& device) {
    tf::NodeDef node;
    return FindStock(op_name, type, device, node) != nullptr;
  });
}

// Only where the device has a kernel of its own, so that TensorFlow places the node as it would.
void ReplaceOnOtherDevices(int32_t op, tf::DataType type) {
  const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
  for (const std::string& device : OtherDevicesOf(Ops()[op].name)) {
    tf::NodeDef node;
    if (const tf::KernelDef* stock = FindStock(Ops()[op].name, type, device, node)) {
      Outrank(*stock, type, NewKernel);
    }
  }
}

}  // namespace

bool WeHave(int32_t op, tf::DataType type) {
  const auto dtype = std::find(kTypes, kTypes + kTypeCount, type) - kTypes;
  return dtype < kTypeCount && (Ops()[op].dtypes >> dtype & 1) != 0;
}

bool ReplaceStockKernel(const std::string& op_name, tf::DataType type, KernelFactory factory) {
  const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
  // A higher priority on the CPU alone would also draw the node there from its device.
  const bool must_stay_unranked = factory != NewKernel && HasKernelOnAnotherDevice(op_name, type);
  tf::NodeDef node;
  const tf::KernelDef* stock = FindStock(op_name, type, tf::DEVICE_CPU, node);
  if (stock == nullptr || stock_kernels.count({op_name, type}) != 0) {
    return true;
  }
  static auto* const device = new tf::DeviceBase(tf::Env::Default());
  tf::Status status;
  auto kernel = tf::CreateOpKernel(tf::DeviceType(tf::DEVICE_CPU), device, tf::cpu_allocator(),
                                   node, TF_GRAPH_DEF_VERSION, &status);
  if (!status.ok()) {
    return false;
  }
  const auto& kept = stock_kernels[{op_name, type}] = std::move(kernel);
  if (must_stay_unranked) {
    RegisterUnranked(op_name, type, factory);
    return RedirectClassOf(*kept);
  }
  Outrank(*stock, type, factory);
  return !may_have_kernels || RedirectClassOf(*kept);
}

bool IsWatched(const tf::NodeDef& node) {
  if (samebits_audit_watches(node.op().c_str()) == 0) {
    return false;
  }
  const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
  return stock_kernels.count({node.op(), TypeOf(node)}) != 0;
}

tf::OpKernel* StockKernel(const tf::OpKernelConstruction& context) {
  const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
  return stock_kernels.at({context.def().op(), context.input_type(0)}).get();
}

}  // namespace samebits_tf

extern "C" SAMEBITS_API void samebits_tf_set_priority_works(int32_t works) {
  samebits_tf::priority_works = works != 0;
}

extern "C" SAMEBITS_API void samebits_tf_set_may_have_kernels(int32_t may) {
  samebits_tf::may_have_kernels = may != 0;
}

// Returns whether that worked for every type that we have.
extern "C" SAMEBITS_API int32_t samebits_tf_take_over(int32_t op) {
  using namespace samebits_tf;
  const auto replace = [&](tf::DataType type) {
    if (!WeHave(op, type)) {
      return true;
    }
    ReplaceOnOtherDevices(op, type);
    return ReplaceStockKernel(Ops()[op].name, type, NewKernel);
  };
  Count(op, kTakeovers);
  return static_cast<int32_t>(std::all_of(kTypes, kTypes + kTypeCount, replace));
}
