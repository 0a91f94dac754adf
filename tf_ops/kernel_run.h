// One run of any kernel under an audit: gives each result that is not finite its trail.
#ifndef TF_OPS_KERNEL_RUN_H_
#define TF_OPS_KERNEL_RUN_H_

#include <bitset>
#include <string>
#include <vector>

#include "tf_ops/kernel_tensors.h"
#include "tf_ops/op_kinds.h"
#include "tf_ops/trail_table.h"

namespace samebits_tf {

// Python runs this op of ours on a tensor that the program takes out of TensorFlow.
constexpr char kFetchOp[] = "_SamebitsFetch";

// For a new audit.
void ForgetOverflows();

class KernelRun : KernelTensors {
 public:
  // Make it before the kernel runs, which may overwrite an input.
  KernelRun(const tf::OpKernel& kernel, tf::OpKernelContext* context);

  // `may_wait` is false in the callback of an asynchronous kernel.
  void Finish(bool may_wait);

  // The inputs that are not finite.
  const std::vector<Trailed>& Inputs();

 private:
  bool IsPlainlyFinite(const tf::Tensor& result) const;
  bool IsScratch(int index) const;
  TrailPointer ExamineInput(int index);
  bool HasGotOnlyOverflows() const;
  bool Overflows(const std::string& op, bool is_nan) const;
  NewMark NewMarkOf(const char* how, int index, const std::string& op, const std::string& node,
                    tf::DataType type) const;
  void Follow(const tf::Tensor& result, int index, std::vector<uint8_t> classes);
  Trail ThroughMixing(std::vector<uint8_t> classes, int index, OpKind kind,
                      const NewMark& new_mark);
  Trail ThroughSums(std::vector<uint8_t> classes, const tf::Tensor& result,
                    const NewMark& new_mark);
  Trail ThroughComposition(const tf::Tensor& result);
  std::vector<Trailed> InputsOfUpdate(const tf::Tensor& value, bool is_sparse);
  void FinishVariable(int index, const tf::Tensor& value, tf::MemoryType memory);
  void FinishContainer();
  void FinishOpaque() const;
  void FinishCount();

  std::vector<TrailPointer> before_;  // for each input, or empty while no tensor has a trail
  static constexpr int kFirstInputs = 64;
  // For each of the first inputs. No kernel overwrites one that is shared.
  std::bitset<kFirstInputs> is_shared_;
  // They must stay shared, though another thread may let go of one before the kernel asks.
  tf::gtl::InlinedVector<tf::Tensor, 2> shared_inputs_;
  tf::Tensor kept_input_;  // so that the kernel does not overwrite it
  std::vector<Trailed> inputs_;
  std::vector<int> places_;  // of those among all inputs
  bool has_inputs_ = false;
};

}  // namespace samebits_tf

#endif  // TF_OPS_KERNEL_RUN_H_
