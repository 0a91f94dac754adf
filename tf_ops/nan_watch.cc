#include "tf_ops/nan_watch.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "tensorflow/core/framework/node_def_util.h"
#include "tensorflow/core/framework/op.h"

namespace samebits_tf {
namespace {

constexpr char kNanWatch[] = "_SamebitsNanWatch";

template <typename T>
bool HasNan(const tf::Tensor& tensor) {
  const T* const values = tensor.flat<T>().data();
  return std::any_of(values, values + tensor.NumElements(),
                     [](T value) { return std::isnan(static_cast<float>(value)); });
}

class NanWatch : public tf::OpKernel {
 public:
  using tf::OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    const tf::Tensor& tensor = context->input(0);
    const auto has_nan = tensor.dtype() == tf::DT_FLOAT    ? HasNan<float>
                         : tensor.dtype() == tf::DT_DOUBLE ? HasNan<double>
                         : tensor.dtype() == tf::DT_HALF   ? HasNan<Eigen::half>
                                                           : HasNan<tf::bfloat16>;
    if (samebits_audit_is_on() != 0 && (tensor.dtype() == tf::DT_DOUBLE || !IsFinite(tensor)) &&
        has_nan(tensor)) {
      samebits_audit_escape(SAMEBITS_NO_OP, name().c_str(),
                            "it is NaN without XLA, which may hide that, as in x * cast(mask)");
    }
  }
};

__attribute__((constructor)) void RegisterNanWatch() {
  tf::OpRegistry::Global()->Register([](tf::OpRegistrationData* registration) {
    return tf::OpDefBuilder(kNanWatch)
        .Input("x: T")
        .Attr("T: {float, double, half, bfloat16}")
        .SetIsStateful()
        .SetShapeFn([](auto* /*context*/) { return tf::Status(); })
        .Finalize(registration);
  });
  std::set<std::string> devices = OtherDevicesOf("Relu6Grad");
  devices.insert(tf::DEVICE_CPU);
  for (const std::string& device : devices) {
    const tf::kernel_factory::OpKernelRegistrar registrar(
        tf::KernelDefBuilder(kNanWatch).Device(device.c_str()).HostMemory("x").Build(),
        kKernelClass,
        [](tf::OpKernelConstruction* context) -> tf::OpKernel* { return new NanWatch(context); });
  }
}

}  // namespace

tf::NodeDef NanWatchOf(const std::string& tensor, tf::DataType type, const std::string& name) {
  tf::NodeDef node;
  node.set_name(name);
  node.set_op(kNanWatch);
  node.add_input(tensor);
  tf::AddNodeAttr("T", type, &node);
  return node;
}

}  // namespace samebits_tf
