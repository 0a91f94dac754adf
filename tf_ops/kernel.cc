#include "tf_ops/kernel.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "tensorflow/core/lib/core/errors.h"
#include "tensorflow/core/lib/core/threadpool.h"
#include "tf_ops/host_watch.h"
#include "tf_ops/kernel_run.h"
#include "tf_ops/state.h"
#include "tf_ops/threads.h"
#include "tf_ops/xla_marks.h"

#if __has_include("tensorflow/core/framework/device_factory.h")
#include "tensorflow/core/framework/device_factory.h"
#define SAMEBITS_HAS_PLUGGABLE_DEVICES
#endif

namespace samebits_tf {
namespace {

tf::Status ToStatus(int status, const SamebitsError& error) {
  const char* message = error.message;
  switch (status) {
    case SAMEBITS_OK:
      return tf::Status();
    case SAMEBITS_INVALID_ARGUMENT:
      return tf::errors::InvalidArgument(message);
    case SAMEBITS_OUT_OF_MEMORY:
      return tf::errors::ResourceExhausted(message);
    case SAMEBITS_UNAVAILABLE:
      return tf::errors::FailedPrecondition(message);
    default:
      return tf::errors::Internal(message);
  }
}

// Answers the audit's questions on a call that has not run yet.
struct TrailsOfCall {
  const tf::OpKernel& kernel;
  tf::OpKernelContext* context;
  const Dims& dims;
  Mark mark;  // keeps its sources until the audit has told of them
  std::string json;

  // The kernel's result may have an input's memory by now, but has not overwritten it.
  std::vector<Trailed> Inputs() const { return KernelRun(kernel, context).Inputs(); }

  static const char* SourcesAt(void* self, uint64_t element) {
    auto& call = *static_cast<TrailsOfCall*>(self);
    call.mark = MarkAt(element, call.dims, call.Inputs());
    call.json = call.mark.AsJson();
    return call.json.c_str();
  }

  static int32_t HasAnOverflowAt(void* self, uint64_t element) {
    const auto& call = *static_cast<TrailsOfCall*>(self);
    const Mark mark = MarkAt(element, call.dims, call.Inputs());
    return static_cast<int32_t>(!mark.sources.empty() && mark.is_overflow);
  }

  static int32_t HasOnlyOverflows(void* self) {
    const std::vector<Trailed> inputs = static_cast<TrailsOfCall*>(self)->Inputs();
    const auto overflowed = [](const Trailed& input) {
      return input.trail->Summary(true).is_overflow && input.trail->Summary(false).is_overflow;
    };
    return static_cast<int32_t>(!inputs.empty() &&
                                std::all_of(inputs.begin(), inputs.end(), overflowed));
  }
};

class Kernel : public tf::OpKernel {
 public:
  explicit Kernel(tf::OpKernelConstruction* context) : tf::OpKernel(context) {
    op_ = FindOp(std::string(type_string()));
    dtype_ = static_cast<int32_t>(std::find(kTypes, kTypes + kTypeCount, input_type(0)) - kTypes);
    is_stock_ = type_string() == Ops()[op_].name;
    needs_equal_shapes_ = is_stock_ && Ops()[op_].broadcasts == 0;
    is_eager_ = name() == type_string();  // An eager call has no name of its own.
    is_taken_from_xla_ = HasMark(context->def(), kTakenFromXlaMark);
    is_clustered_ = HasMark(context->def(), kClusteredMark);
    is_unchosen_ = HasMark(context->def(), kUnchosenMark);
    if (!is_stock_) {
      std::string semantics;
      OP_REQUIRES_OK(context, context->GetAttr("semantics", &semantics));
      semantics_ = semantics == "cann"  ? SAMEBITS_CANN
                   : semantics == "xla" ? SAMEBITS_XLA
                                        : SAMEBITS_TENSORFLOW;
    }
  }

  void Compute(tf::OpKernelContext* context) override {
    // The kernel logs its own node, because no graph pass sees an eager call or a node that is
    // folded into a constant.
    std::call_once(logged_, [this] { LogHostNode(op_, name()); });
    OP_REQUIRES_OK(context, Run(context));
  }

 private:
  tf::Status Run(tf::OpKernelContext* context) const {
    const tf::Tensor& x = context->input(0);
    const tf::Tensor& y = context->input(1);
    // Only our own op takes features of one element. TensorFlow's op must go on refusing them.
    if (needs_equal_shapes_ && !x.IsSameSize(y)) {
      return tf::errors::InvalidArgument(
          "Inputs to operation ", name(), " of type ", type_string(),
          " must have the same size and shape.  Input 0: ", x.shape().DebugString(),
          " != input 1: ", y.shape().DebugString());
    }
    SamebitsCall call{};
    call.op = op_;
    call.dtype = dtype_;
    const int32_t own_rules = is_taken_from_xla_ ? SAMEBITS_XLA : SAMEBITS_TENSORFLOW;
    const int32_t chosen_rules = is_stock_ ? RulesOf(op_) : semantics_;
    call.semantics = chosen_rules == kOwnRules ? own_rules : chosen_rules;
    call.backend = backend;
    std::vector<int64_t> dims[2];
    for (int i = 0; i < 2; ++i) {
      call.inputs[i] = InputOf(context->input(i), dims[i]);
    }
    call.threads = ThreadsOf(context);

    std::vector<int64_t> output_dims;
    TF_RETURN_IF_ERROR(OutputDims(call, output_dims));
    tf::TensorShape shape;
    for (const int64_t dim : output_dims) {
      shape.AddDim(dim);
    }
    tf::Tensor* output = nullptr;
    TF_RETURN_IF_ERROR(context->forward_input_or_allocate_output({0, 1}, 0, shape, &output));
    // The audit comes after the allocation, so that a result too large for memory is refused before
    // it is examined.
    if (!is_unchosen_) {
      const int32_t baseline = call.semantics == SAMEBITS_CANN ? own_rules : call.semantics;
      TrailsOfCall asked{*this, context, output_dims, {}, {}};
      const SamebitsTrails answers{TrailsOfCall::SourcesAt, TrailsOfCall::HasAnOverflowAt,
                                   TrailsOfCall::HasOnlyOverflows, &asked};
      samebits_audit(&call, baseline, name().c_str(), is_eager_, &answers);
      // TensorFlow's own kernel may run in XLA's place: for a cluster, or to fold constants, which
      // happens outside any function. That matters where a NaN arrives.
      const bool may_lack_xla = is_clustered_ || context->function_library() == nullptr;
      if (is_taken_from_xla_ && may_lack_xla && chosen_rules == kOwnRules &&
          Ops()[op_].is_gate != 0 && !IsFinite(x)) {
        samebits_audit(&call, SAMEBITS_TENSORFLOW, name().c_str(), is_eager_, &answers);
      }
    }
    call.output = const_cast<char*>(output->tensor_data().data());
    SamebitsError error;
    TF_RETURN_IF_ERROR(ToStatus(samebits_run(&call, &error), error));
    if (!is_unchosen_) {
      Count(op_, static_cast<Counter>(call.semantics));
    }
    if (is_taken_from_xla_) {
      NoteXlaIsOff();
    }
    eager_calls += is_eager_ ? 1 : 0;
    return tf::Status();
  }

  std::once_flag logged_;
  int32_t op_ = 0;
  int32_t dtype_ = 0;
  int32_t semantics_ = SAMEBITS_TENSORFLOW;
  bool is_stock_ = false;
  bool is_eager_ = false;
  bool is_taken_from_xla_ = false;
  bool is_clustered_ = false;
  bool is_unchosen_ = false;
  bool needs_equal_shapes_ = false;
};

}  // namespace

SamebitsThreads ThreadsOf(tf::OpKernelContext* context) {
  return {ShareWork<tf::thread::ThreadPool>,
          context->device()->tensorflow_cpu_worker_threads()->workers};
}

std::vector<int64_t> DimsOf(const tf::Tensor& tensor) {
  const auto sizes = tensor.shape().dim_sizes();
  return {sizes.begin(), sizes.end()};
}

SamebitsInput InputOf(const tf::Tensor& tensor, std::vector<int64_t>& dims) {
  dims = DimsOf(tensor);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the dimensions give its size
  return {tensor.tensor_data().data(), dims.data(), tensor.dims()};
}

tf::Status OutputDims(const SamebitsCall& call, std::vector<int64_t>& dims) {
  SamebitsError error;
  int32_t rank = 0;
  dims.resize(std::max(call.inputs[0].rank, call.inputs[1].rank));
  const int status = samebits_output_shape(&call, dims.data(), &rank, &error);
  dims.resize(rank);
  return ToStatus(status, error);
}

tf::OpKernel* NewKernel(tf::OpKernelConstruction* context) { return new Kernel(context); }

void RegisterKernel(const std::string& op_name, tf::DataType type, const std::string& device,
                    int32_t priority, KernelFactory factory) {
  tf::KernelDefBuilder builder(op_name.c_str());
  builder.Device(device.c_str()).TypeConstraint("T", type).Priority(priority);
  if (device != tf::DEVICE_CPU) {
    const SamebitsOp& op = Ops()[FindOp(op_name)];
    builder.HostMemory(op.inputs[0]).HostMemory(op.inputs[1]).HostMemory(op.output);
  }
  const tf::kernel_factory::OpKernelRegistrar registrar(builder.Build(), kKernelClass, factory);
}

// It asks the registry, because listing the devices would start their drivers.
std::set<std::string> OtherDevicesOf(const std::string& op_name) {
  std::set<std::string> devices;
  const tf::KernelList kernels = tf::GetRegisteredKernelsForOp(op_name);
  for (const tf::KernelDef& kernel : kernels.kernel()) {
    bool copies_tensors = kernel.device_type() == tf::DEVICE_GPU;
#ifdef SAMEBITS_HAS_PLUGGABLE_DEVICES
    copies_tensors = copies_tensors || tf::DeviceFactory::IsPluggableDevice(kernel.device_type());
#endif
    if (copies_tensors) {
      devices.insert(kernel.device_type());
    }
  }
  return devices;
}

bool IsFloat(tf::DataType type) {
  return type == tf::DT_FLOAT || type == tf::DT_HALF || type == tf::DT_BFLOAT16 ||
         type == tf::DT_DOUBLE;
}

SamebitsFloats FloatsOf(const tf::Tensor& tensor) {
  const int32_t bits = 8 * tf::DataTypeSize(tensor.dtype());
  const int32_t of_16_bits = tensor.dtype() == tf::DT_HALF ? 10 : 7;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the elements give its size
  return {tensor.tensor_data().data(), static_cast<uint64_t>(tensor.NumElements()), bits,
          bits == 64   ? 52
          : bits == 32 ? 23
                       : of_16_bits};
}

bool IsFinite(const tf::Tensor& tensor) {
  const SamebitsFloats floats = FloatsOf(tensor);
  return samebits_are_finite(&floats, {}) != 0;
}

tf::DataType TypeOf(const tf::NodeDef& node) {
  const auto type = node.attr().find("T");
  return type == node.attr().end() ? tf::DT_INVALID : type->second.type();
}

}  // namespace samebits_tf
