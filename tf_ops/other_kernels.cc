// Tells an audit of the nodes of our ops that get one of TensorFlow's own kernels: those of a type
// that we lack. No graph pass would see an eager call, so this wraps those kernels.
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <typeinfo>
#include <utility>

#include "tensorflow/core/framework/kernel_def.pb.h"
#include "tensorflow/core/framework/node_def.pb.h"
#include "tensorflow/core/framework/node_def_util.h"
#include "tf_ops/kernel.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

using Factory = tf::kernel_factory::OpKernelFactory;

// An entry of TensorFlow's registry, as op_kernel.cc has it in every supported version. No function
// returns the factory, but FindKernelDef returns the first member.
struct Registration {
  tf::KernelDef definition;
  std::string class_name;
  Factory* factory;
};

// The private PtrOpKernelFactory of op_kernel.h. The registry of TensorFlow 2.22 copies its
// entries, so it is this, which the copies share, that has to change.
using Create = tf::OpKernel* (*)(tf::OpKernelConstruction*);
struct FunctionFactory {
  void* virtual_functions;
  Create create;
};

std::map<std::pair<int32_t, tf::DataType>, Create> stock_creators;

// Holds TensorFlow's own kernel, so the node computes exactly what it would without us. It notes
// each run, because an audit may begin after the kernel was made.
class NotingKernel : public tf::OpKernel {
 public:
  explicit NotingKernel(tf::OpKernelConstruction* context)
      : tf::OpKernel(context),
        op_(FindOp(context->def().op())),
        stock_(stock_creators.at({op_, input_type(0)})(context)),
        type_(input_type(0) == tf::DT_DOUBLE ? "float64" : tf::DataTypeString(input_type(0))) {}

  void Compute(tf::OpKernelContext* context) override {
    samebits_audit_escape(op_, name().c_str(), type_.c_str());
    stock_->Compute(context);
  }

 private:
  int32_t op_;
  std::unique_ptr<tf::OpKernel> stock_;
  std::string type_;
};

tf::OpKernel* CreateNoting(tf::OpKernelConstruction* context) { return new NotingKernel(context); }

// Null if the entry is not as we know it.
FunctionFactory* FactoryOf(const tf::KernelDef& definition, const std::string& class_name) {
  const auto& entry = reinterpret_cast<const Registration&>(definition);
  Factory* factory = entry.class_name == class_name ? entry.factory : nullptr;
  const bool is_known =
      factory != nullptr && std::strstr(typeid(*factory).name(), "PtrOpKernelFactory") != nullptr;
  return is_known ? reinterpret_cast<FunctionFactory*>(factory) : nullptr;
}

void WatchKernelsOf(int32_t op) {
  std::set<FunctionFactory*> factories;  // One may serve several types.
  for (int number = 1; tf::DataType_IsValid(number); ++number) {
    const auto type = static_cast<tf::DataType>(number);
    tf::NodeDef node;
    node.set_op(Ops()[op].name);
    tf::AddNodeAttr("T", type, &node);
    const tf::KernelDef* definition = nullptr;
    std::string class_name;
    if (!tf::FindKernelDef(tf::DeviceType(tf::DEVICE_CPU), node, &definition, &class_name).ok() ||
        class_name == kKernelClass) {
      continue;
    }
    if (FunctionFactory* factory = FactoryOf(*definition, class_name)) {
      stock_creators[{op, type}] = factory->create;
      factories.insert(factory);
    } else {
      samebits_audit_escape(op, "(any node)", "other than ours");
    }
  }
  for (FunctionFactory* factory : factories) {
    factory->create = CreateNoting;
  }
}

}  // namespace
}  // namespace samebits_tf

// Call it once for an op, after its takeover. It does not reach kernels that exist already.
extern "C" SAMEBITS_API void samebits_tf_watch_other_kernels(int32_t op) {
  samebits_tf::WatchKernelsOf(op);
}
