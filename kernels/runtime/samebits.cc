#include "kernels/runtime/samebits.h"

#include <algorithm>
#include <atomic>

#include "kernels/runtime/errors.h"
#include "kernels/runtime/job.h"
#include "kernels/runtime/prediction.h"
#include "kernels/runtime/sim_backend.h"

namespace {

std::atomic<SamebitsNpuRun> npu_run{nullptr};

}  // namespace

int samebits_op(int32_t index, SamebitsOp* op) {
  if (static_cast<uint32_t>(index) >= samebits::Ops::kCount) {
    return 0;
  }
  const samebits::OpSpec& spec = samebits::Ops::kSpecs[index];
  *op = {spec.name,
         {spec.inputs[0], spec.inputs[1]},
         spec.output,
         spec.dtypes,
         spec.shapes == samebits::ShapeRule::kBroadcast ? 1 : 0,
         spec.is_default ? 1 : 0,
         spec.is_gate ? 1 : 0,
         spec.may_be_fused ? 1 : 0};
  return 1;
}

int samebits_output_shape(const SamebitsCall* call, int64_t* dims, int32_t* rank,
                          SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    const samebits::Shape shape =
        samebits::OutputShape(samebits::SpecOf(*call).shapes, samebits::ShapeOf(call->inputs[0]),
                              samebits::ShapeOf(call->inputs[1]));
    if (std::find(shape.begin(), shape.end(), samebits::kUnknownDim) == shape.end()) {
      samebits::ElementCount(shape);  // TensorFlow aborts on a shape whose size overflows.
    }
    std::copy(shape.begin(), shape.end(), dims);
    *rank = static_cast<int32_t>(shape.size());
  });
}

int samebits_run(const SamebitsCall* call, SamebitsError* error) {
  const SamebitsNpuRun run_on_npu = npu_run;
  if (call->backend == SAMEBITS_NPU && run_on_npu != nullptr) {
    return run_on_npu(call, error);
  }
  return samebits::ReportErrors(error, [&] {
    const samebits::Job job(*call);
    job.CheckBuffers();
    if (call->backend == SAMEBITS_SIM) {
      samebits::RunOnSimulator(job, samebits::SimulatedChip(*call), call->threads);
    } else if (call->backend == SAMEBITS_SIM_CHECKED) {
      samebits::RunChecked(job, samebits::ObservedLaunch(job, samebits::SimulatedChip(*call)));
    } else if (call->backend == SAMEBITS_NPU) {
      throw samebits::Failure(SAMEBITS_UNAVAILABLE,
                              "No NPU is attached. `samebits doctor` shows the route.");
    } else {
      throw std::invalid_argument("There is no backend number " + std::to_string(call->backend) +
                                  ".");
    }
  });
}

int samebits_predict(const SamebitsCall* call, const SamebitsConditions* conditions,
                     SamebitsPrediction* prediction, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    *prediction = samebits::Predict(*call, *conditions, samebits::ObservedLaunch);
  });
}

void samebits_attach_npu(SamebitsNpuRun run) { npu_run = run; }

const char* samebits_sim_isa() { return samebits::SimulatorIsa(); }

int samebits_set_sim_isa(const char* name, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] { samebits::SetSimulatorIsa(name); });
}

const uint64_t* samebits_struct_sizes() {
  static constexpr uint64_t kSizes[] = {sizeof(SamebitsError),      sizeof(SamebitsOp),
                                        sizeof(SamebitsInput),      sizeof(SamebitsChip),
                                        sizeof(SamebitsCall),       sizeof(SamebitsNpu),
                                        sizeof(SamebitsConditions), sizeof(SamebitsPrediction)};
  return kSizes;
}
