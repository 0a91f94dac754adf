#include "tf_ops/earlier_kernels.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include "tensorflow/core/public/version.h"

namespace samebits_tf {
namespace {

using ComputeFunction = void (*)(tf::OpKernel*, tf::OpKernelContext*);

// The place of Compute in the kernel's table of virtual functions. On x86-64 and on Arm, an object
// begins with that table's address, and a pointer to a virtual function with its offset there.
ComputeFunction* ComputeSlotOf(const tf::OpKernel& kernel) {
  const auto compute = &tf::OpKernel::Compute;
  size_t offset = 0;
  std::memcpy(&offset, &compute, sizeof(offset));
  const size_t index = offset / sizeof(ComputeFunction);  // That drops the 1 that x86-64 adds.
  return *reinterpret_cast<ComputeFunction* const*>(&kernel) + index;
}

struct Redirection {
  const ComputeFunction* slot;
  ComputeFunction original;
  const Redirection* next;
};
std::atomic<const Redirection*> redirections{nullptr};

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
  ComputeFunction* const slot = ComputeSlotOf(stock);
  if (*slot == ComputeAsRegistered) {
    return true;
  }
  // The page stays writable, because it may hold TensorFlow's variables too.
  char* const bytes = reinterpret_cast<char*>(slot);
  char* const page = bytes - reinterpret_cast<uintptr_t>(bytes) % getpagesize();
  if (mprotect(page, getpagesize(), PROT_READ | PROT_WRITE) != 0) {
    return false;
  }
  redirections = new Redirection{slot, *slot, redirections};
  __atomic_store_n(slot, &ComputeAsRegistered, __ATOMIC_RELEASE);
  return true;
}

void ComputeAsStock(tf::OpKernel* stock, tf::OpKernelContext* context) {
  const ComputeFunction* const slot = ComputeSlotOf(*stock);
  ComputeFunction compute = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  for (const Redirection* one = redirections; one != nullptr; one = one->next) {
    compute = one->slot == slot ? one->original : compute;
  }
  compute(stock, context);
}

}  // namespace samebits_tf
