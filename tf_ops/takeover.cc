// Puts kernels of ours behind TensorFlow's own ops. Graphs stay as they are.
//
// For a type that both have, that is our Kernel. For any other type, an audit asks for a kernel
// that runs TensorFlow's and notes that it did, because no graph pass would see an eager call.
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
#include "tf_ops/kernel.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

// Two kernels of one priority are an error, and a library that is loaded later would choose 1 or 2.
constexpr int32_t kPriorityMargin = 950;

bool priority_works = true;
std::mutex registry_mutex;
// TensorFlow's own kernels, by op and type. Once ours is registered, no other can be made.
auto& stock_kernels =
    *new std::map<std::pair<int32_t, tf::DataType>, std::unique_ptr<tf::OpKernel>>;

tf::NodeDef NodeOf(int32_t op, tf::DataType type) {
  tf::NodeDef node;
  node.set_name(Ops()[op].name);
  node.set_op(Ops()[op].name);
  node.add_input("x");
  node.add_input("y");
  tf::AddNodeAttr("T", type, &node);
  return node;
}

// Null if TensorFlow has no kernel for the node on the CPU.
const tf::KernelDef* FindStock(const tf::NodeDef& node) {
  const tf::KernelDef* stock = nullptr;
  const bool found = tf::FindKernelDef(tf::DeviceType(tf::DEVICE_CPU), node, &stock, nullptr).ok();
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
  RegisterKernel(stock.op(), type, stock.priority() + kPriorityMargin, factory);
}

bool WeHave(int32_t op, tf::DataType type) {
  const auto dtype = std::find(kTypes, kTypes + kTypeCount, type) - kTypes;
  return dtype < kTypeCount && (Ops()[op].dtypes >> dtype & 1) != 0;
}

// The node computes exactly what it would without us. Each run is noted, because an audit may begin
// after the kernel was made.
class NotingKernel : public tf::OpKernel {
 public:
  explicit NotingKernel(tf::OpKernelConstruction* context)
      : tf::OpKernel(context),
        op_(FindOp(context->def().op())),
        type_(input_type(0) == tf::DT_DOUBLE ? "float64" : tf::DataTypeString(input_type(0))) {
    const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
    stock_ = stock_kernels.at({op_, input_type(0)}).get();
  }

  static tf::OpKernel* New(tf::OpKernelConstruction* context) { return new NotingKernel(context); }

  void Compute(tf::OpKernelContext* context) override {
    samebits_audit_escape(op_, name().c_str(), type_.c_str());
    stock_->Compute(context);
  }

 private:
  int32_t op_;
  std::string type_;
  tf::OpKernel* stock_;
};

void WatchKernel(int32_t op, tf::DataType type) {
  const tf::NodeDef node = NodeOf(op, type);
  const tf::KernelDef* stock = WeHave(op, type) ? nullptr : FindStock(node);
  const tf::OpDef* definition = nullptr;
  // A kernel may be registered for a type that its op does not allow.
  if (stock == nullptr || !tf::OpRegistry::Global()->LookUpOpDef(node.op(), &definition).ok() ||
      !tf::ValidateNodeDef(node, *definition).ok()) {
    return;
  }
  static auto* const device = new tf::DeviceBase(tf::Env::Default());
  tf::Status status;
  auto kernel = tf::CreateOpKernel(tf::DeviceType(tf::DEVICE_CPU), device, tf::cpu_allocator(),
                                   node, TF_GRAPH_DEF_VERSION, &status);
  if (!status.ok()) {
    samebits_audit_escape(op, "(any node)", "other than ours");
    return;
  }
  stock_kernels[{op, type}] = std::move(kernel);
  Outrank(*stock, type, NotingKernel::New);
}

}  // namespace
}  // namespace samebits_tf

extern "C" SAMEBITS_API void samebits_tf_set_priority_works(int32_t works) {
  samebits_tf::priority_works = works != 0;
}

// Takes the chosen ops, each only once, because registering twice is fatal.
extern "C" SAMEBITS_API void samebits_tf_take_over(int32_t semantics) {
  using namespace samebits_tf;
  stock_semantics = semantics;
  static std::set<int32_t> taken;
  const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
  for (int32_t op = 0; op < static_cast<int32_t>(Ops().size()); ++op) {
    if (!IsChosen(op) || !taken.insert(op).second) {
      continue;
    }
    for (const tf::DataType type : kTypes) {
      const tf::KernelDef* stock = WeHave(op, type) ? FindStock(NodeOf(op, type)) : nullptr;
      if (stock != nullptr) {
        Outrank(*stock, type, NewKernel);
      }
    }
    Count(op, kTakeovers);
  }
}

// Call it once for an op. It does not reach kernels that exist already.
extern "C" SAMEBITS_API void samebits_tf_watch_other_kernels(int32_t op) {
  using namespace samebits_tf;
  const std::lock_guard<std::mutex> lock(registry_mutex);  // NOLINT(modernize-use-scoped-lock)
  for (int number = 1; tf::DataType_IsValid(number); ++number) {
    WatchKernel(op, static_cast<tf::DataType>(number));
  }
}
