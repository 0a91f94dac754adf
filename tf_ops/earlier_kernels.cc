#include "tf_ops/earlier_kernels.h"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "tensorflow/core/public/version.h"
#include "tf_ops/virtual_slots.h"

namespace samebits_tf {
namespace {

void** ComputeSlotOf(const tf::OpKernel& kernel) { return SlotOf(&kernel, &tf::OpKernel::Compute); }

// Counts the changes to the registry, after each of which a node may have another kernel.
std::atomic<int> generation{0};

constexpr char kUnrankedLabel[] = "samebits";
auto& unranked = *new std::set<std::pair<std::string, tf::DataType>>;
auto& unranked_mutex = *new std::mutex;

// Asking the registry takes milliseconds, so each answer is kept. These ops have no attribute but
// their type. The lock is never held for long, because a process may fork.
tf::OpKernel* RegisteredFor(const tf::OpKernel& earlier, tf::DeviceBase* device,
                            tf::Status* status) {
  using Key = std::tuple<int, tf::DataType, std::string, std::string>;
  static auto& known = *new std::map<Key, std::unique_ptr<tf::OpKernel>>;
  static auto& mutex = *new std::mutex;
  const Key key{generation, earlier.input_type(0), earlier.type_string(), earlier.name()};
  std::unique_lock<std::mutex> lock(mutex);
  if (known.count(key) == 0) {
    lock.unlock();
    tf::NodeDef node = earlier.def();
    if (HasUnrankedKernel(node.op(), earlier.input_type(0))) {
      (*node.mutable_attr())["_kernel"].set_s(kUnrankedLabel);
    }
    auto kernel = tf::CreateOpKernel(tf::DeviceType(tf::DEVICE_CPU), device, tf::cpu_allocator(),
                                     node, TF_GRAPH_DEF_VERSION, status);
    if (!status->ok()) {
      return nullptr;
    }
    lock.lock();
    known.emplace(key, std::move(kernel));
  }
  return known.at(key).get();
}

void ComputeAsRegistered(tf::OpKernel* earlier, tf::OpKernelContext* context) {
  tf::Status status;
  tf::OpKernel* const registered = RegisteredFor(*earlier, context->device(), &status);
  OP_REQUIRES_OK(context, status);
  // One class may serve several ops, of which only some have a kernel of ours.
  if (ComputeSlotOf(*registered) == ComputeSlotOf(*earlier)) {
    ComputeAsStock(earlier, context);
  } else {
    registered->Compute(context);
  }
}

}  // namespace

void RegisterUnranked(const std::string& op_name, tf::DataType type, KernelFactory factory) {
  tf::KernelDefBuilder builder(op_name.c_str());
  builder.Device(tf::DEVICE_CPU).TypeConstraint("T", type).Label(kUnrankedLabel);
  const tf::kernel_factory::OpKernelRegistrar registrar(builder.Build(), kKernelClass, factory);
  const std::lock_guard<std::mutex> lock(unranked_mutex);  // NOLINT(modernize-use-scoped-lock)
  unranked.emplace(op_name, type);
}

bool HasUnrankedKernel(const std::string& op_name, tf::DataType type) {
  const std::lock_guard<std::mutex> lock(unranked_mutex);  // NOLINT(modernize-use-scoped-lock)
  return unranked.count({op_name, type}) != 0;
}

bool RedirectClassOf(const tf::OpKernel& stock) {
  ++generation;
  return Redirect(ComputeSlotOf(stock), ComputeAsRegistered);
}

void ComputeAsStock(tf::OpKernel* stock, tf::OpKernelContext* context) {
  Original<decltype(ComputeAsRegistered)>(ComputeSlotOf(*stock))(stock, context);
}

}  // namespace samebits_tf
