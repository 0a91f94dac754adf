#include "tf_ops/kernel.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "tensorflow/core/lib/core/errors.h"
#include "tensorflow/core/lib/core/threadpool.h"
#include "tf_ops/host_watch.h"
#include "tf_ops/state.h"
#include "tf_ops/threads.h"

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

class Kernel : public tf::OpKernel {
 public:
  explicit Kernel(tf::OpKernelConstruction* context) : tf::OpKernel(context) {
    op_ = FindOp(std::string(type_string()));
    dtype_ = static_cast<int32_t>(std::find(kTypes, kTypes + kTypeCount, input_type(0)) - kTypes);
    is_stock_ = type_string() == Ops()[op_].name;
    needs_equal_shapes_ = is_stock_ && Ops()[op_].broadcasts == 0;
    if (!is_stock_) {
      std::string semantics;
      OP_REQUIRES_OK(context, context->GetAttr("semantics", &semantics));
      semantics_ = semantics == "cann" ? SAMEBITS_CANN : SAMEBITS_TENSORFLOW;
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
    call.semantics = is_stock_ ? stock_semantics.load() : semantics_;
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
    // it is examined. A node with its op's name is an eager call.
    samebits_audit(&call, name().c_str(), name() == type_string());
    call.output = const_cast<char*>(output->tensor_data().data());
    SamebitsError error;
    TF_RETURN_IF_ERROR(ToStatus(samebits_run(&call, &error), error));
    Count(op_, static_cast<Counter>(call.semantics));
    return tf::Status();
  }

  std::once_flag logged_;
  int32_t op_ = 0;
  int32_t dtype_ = 0;
  int32_t semantics_ = SAMEBITS_TENSORFLOW;
  bool is_stock_ = false;
  bool needs_equal_shapes_ = false;
};

}  // namespace

SamebitsThreads ThreadsOf(tf::OpKernelContext* context) {
  return {ShareWork<tf::thread::ThreadPool>,
          context->device()->tensorflow_cpu_worker_threads()->workers};
}

SamebitsInput InputOf(const tf::Tensor& tensor, std::vector<int64_t>& dims) {
  const auto sizes = tensor.shape().dim_sizes();
  dims.assign(sizes.begin(), sizes.end());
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

void RegisterKernel(const std::string& op_name, tf::DataType type, int32_t priority,
                    KernelFactory factory) {
  const tf::KernelDef* definition = tf::KernelDefBuilder(op_name.c_str())
                                        .Device(tf::DEVICE_CPU)
                                        .TypeConstraint("T", type)
                                        .Priority(priority)
                                        .Build();
  const tf::kernel_factory::OpKernelRegistrar registrar(definition, "samebits", factory);
}

}  // namespace samebits_tf
