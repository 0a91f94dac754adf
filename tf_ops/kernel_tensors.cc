#include "tf_ops/kernel_tensors.h"

#include <cstring>
#include <future>
#include <memory>

#include "tensorflow/core/common_runtime/device.h"
#include "tensorflow/core/common_runtime/dma_helper.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/framework/resource_var.h"
#include "tensorflow/core/public/version.h"

namespace samebits_tf {
namespace {

using InputValues = tf::gtl::InlinedVector<tf::TensorValue, 4>;

// An old TensorFlow takes a pointer to them, and a new one a span.
template <typename Span>
void SetInputs(Span& inputs, const InputValues& values) {
  inputs = values;
}

template <typename Values>
void SetInputs(const Values*& inputs, const InputValues& values) {
  inputs = &values;
}

// `classes` are those of the tensor's elements.
tf::Tensor WithOnes(const tf::Tensor& tensor, const std::vector<uint8_t>& classes, Kinds kept) {
  const SamebitsFloats from = FloatsOf(tensor);
  const size_t size = from.bits / 8;
  const uint64_t bias = (uint64_t{1} << (from.bits - from.fraction_bits - 2)) - 1;
  const uint64_t one = bias << from.fraction_bits;
  tf::Tensor copy(tensor.dtype(), tensor.shape());
  auto* const to = static_cast<char*>(tf::DMAHelper::base(&copy));
  std::memcpy(to, from.data, from.elements * size);
  for (size_t element = 0; element < classes.size(); ++element) {
    if (classes[element] != 0 && !kept[classes[element]]) {
      std::memcpy(to + element * size, &one, size);
    }
  }
  return copy;
}

}  // namespace

bool HasFloats(const tf::Tensor& tensor) {
  return IsFloat(tensor.dtype()) && tensor.IsInitialized() && tensor.NumElements() != 0;
}

bool ShareMemory(const tf::Tensor& a, const tf::Tensor& b) {
  return tf::DMAHelper::buffer(&a) == tf::DMAHelper::buffer(&b);
}

tf::DataType KernelTensors::FirstType() const {
  const bool is_plain =
      context_->num_inputs() != 0 && context_->has_input(0) && !context_->input_is_ref(0);
  return is_plain ? context_->input(0).dtype() : tf::DT_INVALID;
}

tf::Tensor KernelTensors::Input(int index) const {
  if (!context_->has_input(index)) {
    return {};
  }
  return context_->input_is_ref(index) ? context_->mutable_input(index, false)
                                       : context_->input(index);
}

tf::Tensor KernelTensors::Variable(int index) const {
  tf::Var* variable = nullptr;
  if (kernel_.input_type(index) != tf::DT_RESOURCE || Input(index).dtype() != tf::DT_RESOURCE ||
      Input(index).NumElements() == 0 ||
      !tf::LookupResource(context_, Input(index).flat<tf::ResourceHandle>()(0), &variable).ok()) {
    return {};
  }
  const tf::core::ScopedUnref unref(variable);
  const tf::tf_shared_lock lock(*variable->mu());
  return *variable->tensor();
}

std::string KernelTensors::ArrayName() const {
  return Input(0).flat<tf::ResourceHandle>()(0).name();
}

bool KernelTensors::IsOnHost(tf::MemoryType memory) const {
  return memory == tf::HOST_MEMORY ||
         context_->device()->attributes().device_type() == tf::DEVICE_CPU;
}

bool KernelTensors::IsAnInput(const tf::Tensor& tensor) const {
  for (int index = 0; index < context_->num_inputs(); ++index) {
    if (ShareMemory(tensor, Input(index))) {
      return true;
    }
  }
  return false;
}

bool KernelTensors::IsAnOutput(const tf::Tensor& tensor) const {
  for (int index = 0; index < context_->num_outputs(); ++index) {
    const tf::Tensor* const result = context_->mutable_output(index);
    if (result != nullptr && ShareMemory(tensor, *result)) {
      return true;
    }
  }
  return false;
}

tf::Tensor KernelTensors::OnHost(const tf::Tensor& tensor, tf::MemoryType memory) const {
  if (!HasFloats(tensor) || !(IsOnHost(memory) || may_wait_)) {
    return {};
  }
  if (IsOnHost(memory)) {
    return tensor;
  }
  tf::Tensor copy(tensor.dtype(), tensor.shape());
  const auto copied = std::make_shared<std::promise<bool>>();
  context_->op_device_context()->CopyDeviceTensorToCPU(
      &tensor, "samebits", static_cast<tf::Device*>(context_->device()->UnderlyingDevice()), &copy,
      [copied](const tf::Status& status) { copied->set_value(status.ok()); });
  if (!copied->get_future().get()) {
    samebits_audit_gap("a tensor could not be copied from its device");
    return {};
  }
  return copy;
}

std::vector<uint8_t> KernelTensors::Classes(const tf::Tensor& tensor, tf::MemoryType memory) const {
  const tf::Tensor on_host = OnHost(tensor, memory);
  const SamebitsFloats floats = FloatsOf(on_host);
  if (samebits_are_finite(&floats, may_wait_ ? ThreadsOf(context_) : SamebitsThreads{}) != 0) {
    return {};
  }
  std::vector<uint8_t> classes(floats.elements);
  samebits_classify(&floats, classes.data());
  return classes;
}

tf::Tensor KernelTensors::Computed(const tf::NodeDef& node) {
  tf::Status status;
  const auto other = tf::CreateOpKernel(tf::DeviceType(tf::DEVICE_CPU), context_->device(),
                                        tf::cpu_allocator(), node, TF_GRAPH_DEF_VERSION, &status);
  if (!status.ok()) {
    return {};
  }
  const std::unique_ptr<tf::Tensor> own(context_->release_output(0).tensor);
  other->Compute(context_);
  const std::unique_ptr<tf::Tensor> theirs(context_->release_output(0).tensor);
  context_->set_output(0, *own);
  return theirs ? *theirs : tf::Tensor();
}

bool KernelTensors::AreIndexedRowsFinite(const tf::Tensor& variable) const {
  for (int index = 0; variable.dims() != 0 && index < context_->num_inputs(); ++index) {
    const tf::Tensor indices = Input(index);
    if (indices.dtype() != tf::DT_INT32 && indices.dtype() != tf::DT_INT64) {
      continue;
    }
    // An op such as ScatterNdAdd has several numbers for each place, of which the first is the row.
    const bool has_places = Op().find("Nd") != std::string::npos && indices.dims() > 1;
    const int64_t step = has_places ? indices.dim_size(indices.dims() - 1) : 1;
    const SamebitsFloats all = FloatsOf(variable);
    SamebitsFloats row = all;
    row.elements /= variable.dim_size(0);
    for (int64_t at = 0; at < indices.NumElements(); at += step) {
      const int64_t number = indices.dtype() == tf::DT_INT32 ? indices.flat<int32_t>()(at)
                                                             : indices.flat<tf::int64>()(at);
      if (number < 0 || number >= variable.dim_size(0)) {
        return false;
      }
      row.data = static_cast<const char*>(all.data) + number * row.elements * row.bits / 8;
      if (samebits_are_finite(&row, {}) == 0) {
        return false;
      }
    }
    return true;
  }
  return false;
}

void KernelTensors::KeepInputs() {
  for (int index = 0; index < context_->num_inputs(); ++index) {
    kept_inputs_.push_back(context_->input_is_ref(index) ? tf::Tensor() : Input(index));
  }
}

Kinds KernelTensors::KindsInATrial(int output, Kinds kept) const {
  if (!may_wait_ || !IsOnHost(tf::DEVICE_MEMORY)) {
    return ~Kinds();
  }
  std::vector<tf::Tensor> inputs;
  for (int index = 0; index < context_->num_inputs(); ++index) {
    const tf::Tensor input = Input(index);
    if (context_->input_is_ref(index) || (kept_inputs_.empty() && IsAnOutput(input))) {
      return ~Kinds();
    }
    const std::vector<uint8_t> classes = Classes(input, tf::HOST_MEMORY);
    inputs.push_back(classes.empty() ? input : WithOnes(input, classes, kept));
  }
  InputValues values;
  for (tf::Tensor& input : inputs) {
    values.emplace_back(&input);
  }
  const std::vector<tf::AllocatorAttributes> attributes(context_->num_outputs());
  tf::OpKernelContext::Params params;
  params.op_kernel = const_cast<tf::OpKernel*>(&kernel_);
  params.device = context_->device();
  params.resource_manager = context_->resource_manager();
  params.runner = context_->runner();
  params.output_attr_array = attributes.data();
  SetInputs(params.inputs, values);
  tf::OpKernelContext again(&params);
  params.op_kernel->Compute(&again);
  const tf::Tensor* const result = again.status().ok() ? again.mutable_output(output) : nullptr;
  if (result == nullptr) {
    return ~Kinds();
  }
  Kinds found;
  for (const uint8_t kind : Classes(*result, tf::HOST_MEMORY)) {
    found[kind] = kind != 0;
  }
  return found;
}

}  // namespace samebits_tf
