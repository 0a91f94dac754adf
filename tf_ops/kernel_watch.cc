// Kernels for an audit that run TensorFlow's own and look on, so a node computes exactly what it
// would without us. No graph pass would see an eager call, or a value.
#include <algorithm>
#include <string>
#include <vector>

#include "tf_ops/earlier_kernels.h"
#include "tf_ops/state.h"
#include "tf_ops/takeover.h"

namespace samebits_tf {
namespace {

// For a node of one of our ops that has a type which we lack. It notes each run, because an audit
// may begin after the kernel was made.
class NotingKernel : public tf::OpKernel {
 public:
  explicit NotingKernel(tf::OpKernelConstruction* context)
      : tf::OpKernel(context),
        stock_(StockKernel(*context)),
        op_(FindOp(context->def().op())),
        reason_("samebits has no kernel of its type, " +
                (input_type(0) == tf::DT_DOUBLE ? "float64" : tf::DataTypeString(input_type(0)))) {}

  void Compute(tf::OpKernelContext* context) override {
    samebits_audit_escape(op_, name().c_str(), reason_.c_str());
    ComputeAsStock(stock_, context);
  }

 private:
  tf::OpKernel* stock_;
  int32_t op_;
  std::string reason_;
};

// For a node of another op, which CANN computes differently.
class WatchingKernel : public tf::OpKernel {
 public:
  explicit WatchingKernel(tf::OpKernelConstruction* context)
      : tf::OpKernel(context), stock_(StockKernel(*context)) {}

  void Compute(tf::OpKernelContext* context) override {
    if (samebits_audit_is_on() == 0) {
      ComputeAsStock(stock_, context);
      return;
    }
    const auto dtype =
        static_cast<int32_t>(std::find(kTypes, kTypes + kTypeCount, input_type(0)) - kTypes);
    SamebitsOtherCall call{type_string().c_str(), name().c_str(),     dtype,
                           num_inputs(),          ThreadsOf(context), {}};
    std::vector<int64_t> dims[sizeof(call.inputs) / sizeof(SamebitsInput)];
    for (int i = 0; i < num_inputs(); ++i) {
      call.inputs[i] = InputOf(context->input(i), dims[i]);
    }
    const bool is_unusual = samebits_audit_other_call(&call) != 0;
    // A reference to each input keeps TensorFlow from reusing its memory for the result.
    std::vector<tf::Tensor> inputs;
    for (int i = 0; is_unusual && i < num_inputs(); ++i) {
      inputs.push_back(context->input(i));
    }
    ComputeAsStock(stock_, context);
    if (is_unusual && context->status().ok()) {
      samebits_audit_examine_other_call(&call);
    }
  }

 private:
  tf::OpKernel* stock_;
};

template <typename Watcher>
tf::OpKernel* New(tf::OpKernelConstruction* context) {
  return new Watcher(context);
}

}  // namespace
}  // namespace samebits_tf

extern "C" SAMEBITS_API void samebits_tf_watch_other_kernels(int32_t op) {
  using namespace samebits_tf;
  for (int number = 1; tf::DataType_IsValid(number); ++number) {
    const auto type = static_cast<tf::DataType>(number);
    if (!WeHave(op, type) && !ReplaceStockKernel(Ops()[op].name, type, New<NotingKernel>)) {
      samebits_audit_escape(op, "(any node)", "samebits could not watch the types that it lacks");
    }
  }
}

// Returns whether that worked for every float type.
extern "C" SAMEBITS_API int32_t samebits_tf_watch_op(const char* op) {
  using namespace samebits_tf;
  const auto wrap = [&](tf::DataType type) {
    return type == tf::DT_INT32 || ReplaceStockKernel(op, type, New<WatchingKernel>);
  };
  return static_cast<int32_t>(std::all_of(kTypes, kTypes + kTypeCount, wrap));
}
