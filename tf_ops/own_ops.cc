// Defines our own op for each entry in the list of ops, when the library is loaded.
// SavedModels store these names and attributes, so they must not change.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tf_ops/kernel.h"
#include "tf_ops/state.h"

namespace samebits_tf {
namespace {

using tf::shape_inference::InferenceContext;

tf::Status InferShape(int32_t op, InferenceContext* context) {
  if (!context->RankKnown(context->input(0)) || !context->RankKnown(context->input(1))) {
    context->set_output(0, Ops()[op].broadcasts != 0 ? context->UnknownShape() : context->input(0));
    return tf::Status();
  }
  SamebitsCall call{};
  call.op = op;
  std::vector<int64_t> dims[2];
  for (int i = 0; i < 2; ++i) {
    for (int32_t axis = 0; axis < context->Rank(context->input(i)); ++axis) {
      dims[i].push_back(context->Value(context->Dim(context->input(i), axis)));
    }
    call.inputs[i] = {nullptr, dims[i].data(), static_cast<int32_t>(dims[i].size())};
  }
  std::vector<int64_t> output;
  TF_RETURN_IF_ERROR(OutputDims(call, output));
  std::vector<tf::shape_inference::DimensionHandle> handles(output.size());
  std::transform(output.begin(), output.end(), handles.begin(),
                 [&](int64_t dim) { return context->MakeDim(dim); });
  context->set_output(0, context->MakeShape(handles));
  return tf::Status();
}

void RegisterOwnOp(int32_t index) {
  const SamebitsOp& op = Ops()[index];
  const std::string name = kOwnPrefix + std::string(op.name);
  std::set<std::string> devices = OtherDevicesOf(op.name);
  devices.insert(tf::DEVICE_CPU);
  std::string types;
  for (int32_t dtype = 0; dtype < kTypeCount; ++dtype) {
    if ((op.dtypes >> dtype & 1) != 0) {
      types += (types.empty() ? "" : ", ") + tf::DataTypeString(kTypes[dtype]);
      for (const std::string& device : devices) {
        RegisterKernel(name, kTypes[dtype], device, 0);
      }
    }
  }
  tf::OpRegistry::Global()->Register([=](tf::OpRegistrationData* registration) {
    return tf::OpDefBuilder(name)
        .Input(std::string(op.inputs[0]) + ": T")
        .Input(std::string(op.inputs[1]) + ": T")
        .Output(std::string(op.output) + ": T")
        .Attr("T: {" + types + "}")
        .Attr("semantics: {'tensorflow', 'cann', 'xla'} = 'tensorflow'")
        .SetShapeFn([index](InferenceContext* context) { return InferShape(index, context); })
        .Finalize(registration);
  });
}

__attribute__((constructor)) void RegisterOwnOps() {
  for (size_t index = 0; index < Ops().size(); ++index) {
    RegisterOwnOp(static_cast<int32_t>(index));
  }
}

}  // namespace
}  // namespace samebits_tf
