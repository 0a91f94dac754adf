// Under an audit, looks on as a device runs any kernel. The graph stays as it is, so TensorFlow
// fuses, folds and sums as it would without us.
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "tensorflow/core/common_runtime/device.h"
#include "tensorflow/core/common_runtime/device_factory.h"
#include "tensorflow/core/common_runtime/device_set.h"
#include "tensorflow/core/common_runtime/optimization_registry.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/public/session_options.h"
#include "tf_ops/kernel_run.h"
#include "tf_ops/virtual_slots.h"

namespace samebits_tf {
namespace {

// A copy between the host and a device has its original's trail.
void CopyToDevice(const tf::DeviceContext* context, const tf::Tensor* from, tf::Device* device,
                  tf::Tensor* to, tf::StatusCallback done, bool waits_for_the_device) {
  SetTrail(*to, TrailOf(*from));
  Original<decltype(CopyToDevice)>(SlotOf(context, &tf::DeviceContext::CopyCPUTensorToDevice))(
      context, from, device, to, std::move(done), waits_for_the_device);
}

void CopyToHost(tf::DeviceContext* context, const tf::Tensor* from, tf::StringPiece name,
                tf::Device* device, tf::Tensor* to, tf::StatusCallback done) {
  SetTrail(*to, TrailOf(*from));
  Original<decltype(CopyToHost)>(SlotOf(context, &tf::DeviceContext::CopyDeviceTensorToCPU))(
      context, from, name, device, to, std::move(done));
}

// Each of ours must take the object, and then just what this TensorFlow's function takes.
template <typename Class, typename... Arguments>
bool RedirectMember(const Class* object, void (Class::*member)(Arguments...),
                    void (*ours)(Class*, Arguments...)) {
  return Redirect(SlotOf(object, member), ours);
}

template <typename Class, typename... Arguments>
bool RedirectMember(const Class* object, void (Class::*member)(Arguments...) const,
                    void (*ours)(const Class*, Arguments...)) {
  return Redirect(SlotOf(object, member), ours);
}

void WatchCopies(const tf::DeviceContext* context) {
  if (context != nullptr) {
    RedirectMember(context, &tf::DeviceContext::CopyCPUTensorToDevice, CopyToDevice);
    RedirectMember(context, &tf::DeviceContext::CopyDeviceTensorToCPU, CopyToHost);
  }
}

void ComputeAndLook(tf::Device* device, tf::OpKernel* kernel, tf::OpKernelContext* context) {
  auto* const compute = Original<decltype(ComputeAndLook)>(SlotOf(device, &tf::Device::Compute));
  if (samebits_audit_is_on() == 0) {
    compute(device, kernel, context);
    return;
  }
  WatchCopies(context->op_device_context());
  KernelRun run(*kernel, context);
  compute(device, kernel, context);
  run.Finish(true);
}

void StartAndLook(tf::Device* device, tf::AsyncOpKernel* kernel, tf::OpKernelContext* context,
                  tf::AsyncOpKernel::DoneCallback done) {
  if (samebits_audit_is_on() != 0) {
    WatchCopies(context->op_device_context());
    done = [run = KernelRun(*kernel, context), done = std::move(done)]() mutable {
      run.Finish(false);
      done();
    };
  }
  Original<decltype(StartAndLook)>(SlotOf(device, &tf::Device::ComputeAsync))(
      device, kernel, context, std::move(done));
}

const std::set<std::string>& WatchedDeviceTypes() {
  static const auto& types = *[] {
    auto* const found = new std::set<std::string>(OtherDevicesOf("Relu6Grad"));
    found->insert(tf::DEVICE_CPU);
    return found;
  }();
  return types;
}

void WatchDevice(tf::DeviceBase* named) {
  const auto* const device = static_cast<tf::Device*>(named->UnderlyingDevice());
  if (WatchedDeviceTypes().count(device->device_type()) != 0 &&
      !(RedirectMember(device, &tf::Device::Compute, ComputeAndLook) &&
        RedirectMember(device, &tf::Device::ComputeAsync, StartAndLook))) {
    samebits_audit_gap("samebits could not watch the kernels of a device");
  }
}

// This finds the devices of a Session.
class DeviceFinder : public tf::GraphOptimizationPass {
 public:
  tf::Status Run(const tf::GraphOptimizationPassOptions& options) override {
    if (samebits_audit_is_on() != 0 && options.device_set != nullptr) {
      for (tf::Device* device : options.device_set->devices()) {
        if (device->IsLocal()) {
          WatchDevice(device);
        }
      }
    }
    return tf::Status();
  }
};

const tf::optimization_registration::OptimizationPassRegistration kDeviceFinder(
    tf::OptimizationPassRegistry::POST_REWRITE_FOR_EXEC, 0, std::make_unique<DeviceFinder>(),
    "SamebitsDeviceFinder");

// Python also runs this on each device of eager mode, so that we find it.
class FetchKernel : public tf::OpKernel {
 public:
  using tf::OpKernel::OpKernel;

  void Compute(tf::OpKernelContext* context) override {
    WatchDevice(context->device());
    WatchCopies(context->op_device_context());
  }
};

__attribute__((constructor)) void RegisterFetch() {
  tf::OpRegistry::Global()->Register([](tf::OpRegistrationData* registration) {
    return tf::OpDefBuilder(kFetchOp)
        .Input("x: T")
        .Attr("T: list(type) >= 0")
        .SetIsStateful()
        .SetShapeFn([](auto* /*context*/) { return tf::Status(); })
        .Finalize(registration);
  });
  for (const std::string& device : WatchedDeviceTypes()) {
    const tf::kernel_factory::OpKernelRegistrar registrar(
        tf::KernelDefBuilder(kFetchOp).Device(device.c_str()).Build(), kKernelClass,
        [](tf::OpKernelConstruction* context) -> tf::OpKernel* {
          return new FetchKernel(context);
        });
  }
}

}  // namespace
}  // namespace samebits_tf

// Tensors change unseen while no audit is on.
extern "C" SAMEBITS_API void samebits_tf_forget_trails() {
  samebits_tf::ForgetTrails();
  samebits_tf::ForgetOverflows();
}

// For a Session that was set up before the audit. A first device would settle TensorFlow's threads,
// so call it only once there has been one.
extern "C" SAMEBITS_API void samebits_tf_watch_the_cpu() {
  namespace tf = tensorflow;
  if (const auto device = tf::DeviceFactory::NewDevice(tf::DEVICE_CPU, {}, "/job:samebits")) {
    samebits_tf::WatchDevice(device.get());
  }
}
