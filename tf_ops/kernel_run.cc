#include "tf_ops/kernel_run.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "tensorflow/core/common_runtime/dma_helper.h"
#include "tf_ops/bounds.h"

namespace samebits_tf {
namespace {

// Grappler puts a chain of ops with one input each into one such node.
constexpr char kComposition[] = "_UnaryOpsComposition";

bool Contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

bool IsSet(const tf::OpKernel& kernel, const char* attribute) {
  const auto found = kernel.def().attr().find(attribute);
  return found != kernel.def().attr().end() && found->second.b();
}

std::atomic<bool> has_overflowed{false};

// As JSON. Only Grappler makes the ops whose names begin so, often of several nodes.
std::string InputsIfFused(const tf::OpKernel& kernel) {
  std::string names;
  for (const std::string& name : kernel.def().input()) {
    if (kernel.type_string()[0] == '_' && name[0] != '^') {
      names += (names.empty() ? "\"" : ", \"") + name + '"';
    }
  }
  return "[" + names + "]";
}

// In a Session, the nodes that do so have such names, or in a partial run send to the client.
bool GivesAResult(const tf::OpKernel& kernel) {
  return kernel.type_string() == kFetchOp || kernel.name().rfind("_retval_", 0) == 0 ||
         IsSet(kernel, "client_terminated");
}

// The latest Optionals that iterators gave. A trail for each would slow every kernel down.
std::array<std::atomic<const void*>, 16> elements{};
std::atomic<size_t> element_count{0};

void NoteWhetherAnElement(const tf::Tensor& optional, bool is_one) {
  const void* const buffer = tf::DMAHelper::buffer(&optional);
  std::replace(elements.begin(), elements.end(), buffer, static_cast<const void*>(nullptr));
  if (is_one) {
    elements[element_count++ % elements.size()] = buffer;
  }
}

bool IsAnElement(const tf::Tensor& optional) {
  const void* const buffer = tf::DMAHelper::buffer(&optional);
  return std::find(elements.begin(), elements.end(), buffer) != elements.end();
}

TrailPointer Shared(Trail trail) { return std::make_shared<const Trail>(std::move(trail)); }

void TellOfNans(const char* reached, const TrailPointer& trail) {
  const Mark nans = trail && !trail->labels.empty() ? trail->Summary(true) : Mark();
  if (!nans.sources.empty()) {
    samebits_audit_announce(SAMEBITS_NAN_HAS_REACHED, 0, reached, nans.AsJson().c_str(), "");
  }
}

}  // namespace

void ForgetOverflows() { has_overflowed = false; }

KernelRun::KernelRun(const tf::OpKernel& kernel, tf::OpKernelContext* context)
    : KernelTensors(kernel, context) {
  if (context->num_inputs() == 1 && IsFloat(FirstType()) && Op() == kComposition) {
    kept_input_ = context->input(0);
  } else if (FirstType() == tf::DT_HALF && DivisorOf(Op()) >= 0) {
    kept_input_ = context->input(DivisorOf(Op()));
  }
  for (int index = 0; index < std::min(context->num_inputs(), int{kFirstInputs}); ++index) {
    if (context->has_input(index) && !context->input_is_ref(index)) {
      const tf::Tensor& input = context->input(index);
      const tf::TensorBuffer* const buffer = tf::DMAHelper::buffer(&input);
      if (IsFloat(input.dtype()) && buffer != nullptr && !buffer->RefCountIsOne()) {
        is_shared_.set(index);
        shared_inputs_.push_back(input);
      }
    }
  }
  if (!HasTrails() || WritesNothing(Op())) {
    return;
  }
  const OpKind kind = FirstType() == tf::DT_RESOURCE ? KindOf(kernel) : OpKind::kOpaque;
  before_.resize(context->num_inputs());
  for (int index = 0; index < context->num_inputs(); ++index) {
    if (kernel.input_type(index) != tf::DT_RESOURCE) {
      before_[index] = TrailOf(Input(index));
      before_[index] = before_[index] == Unexamined() ? ExamineInput(index) : before_[index];
    } else if (kind == OpKind::kVariable) {
      before_[index] = TrailOf(Variable(index));
    } else if (kind == OpKind::kContainer) {
      before_[index] = TrailOfArray(ArrayName());
    }
  }
  const auto is_set = [](const TrailPointer& trail) { return trail != nullptr; };
  if (std::any_of(before_.begin(), before_.end(), is_set) && KindOf(kernel) == OpKind::kMixing) {
    KeepInputs();
  }
  if (!before_.empty() && GivesAResult(kernel)) {
    TellOfNans("result", before_[0]);
  }
}

void KernelRun::Finish(bool may_wait) {
  may_wait_ = may_wait;
  if (!context_->status().ok()) {
    return;
  }
  const int outputs = context_->num_outputs();
  const bool has_a_handle = FirstType() == tf::DT_RESOURCE && context_->num_inputs() > 1;
  if (has_a_handle && outputs == 0 && KindOf(kernel_) == OpKind::kVariable) {
    for (int index = 0; index < context_->num_inputs(); ++index) {
      FinishVariable(index, Variable(index), tf::DEVICE_MEMORY);
    }
  }
  if (!before_.empty() && KindOf(kernel_) == OpKind::kOpaque) {
    FinishOpaque();
  }
  const tf::Tensor* const first = outputs == 0 ? nullptr : context_->mutable_output(0);
  if (first != nullptr && (has_a_handle || first->dtype() == tf::DT_VARIANT)) {
    FinishContainer();
  }
  for (int index = 0; index < outputs; ++index) {
    const tf::Tensor* const result = context_->mutable_output(index);
    if (result == nullptr || !HasFloats(*result) || IsPlainlyFinite(*result) ||
        WritesNothing(Op()) || IsScratch(index)) {
      continue;
    }
    const tf::MemoryType memory = context_->output_memory_type(index);
    if (tf::IsRefType(kernel_.output_type(index))) {
      // An optimizer's slots change too, though only the variable is its result.
      for (int input = 0; input < context_->num_inputs(); ++input) {
        FinishVariable(input, context_->input_is_ref(input) ? Input(input) : tf::Tensor(), memory);
      }
    } else if (result->dtype() == tf::DT_FLOAT && result->NumElements() >= kLeastBounded &&
               IsOnHost(tf::DEVICE_MEMORY) &&
               IsFiniteResult(kernel_, context_, *result,
                              may_wait ? ThreadsOf(context_) : SamebitsThreads{})) {
      SetTrail(*result, nullptr);
    } else if (may_wait || IsOnHost(memory)) {
      Follow(*result, index, Classes(*result, memory));
    } else if (!TrailOf(*result)) {
      SetTrail(*result, Unexamined());
    }
  }
  if (!before_.empty() && (Op() == "Equal" || Op() == "Cast" || Op() == "Sum")) {
    FinishCount();
  }
}

const std::vector<Trailed>& KernelRun::Inputs() {
  before_.resize(context_->num_inputs());
  for (int index = 0; !has_inputs_ && index < context_->num_inputs(); ++index) {
    const tf::Tensor input = Input(index);
    // An input that this kernel may have overwritten came from a kernel, so we have looked at it.
    const bool is_shared = index < kFirstInputs && is_shared_[index];
    const bool is_updated = tf::IsRefType(kernel_.input_type(index));
    const bool is_unknown = !before_[index] && !is_updated && (is_shared || !IsAnOutput(input));
    const TrailPointer trail = is_unknown ? ExamineInput(index) : before_[index];
    const bool is_replaced = index == 0 && (Op() == "Assign" || Op() == "AssignVariableOp");
    const bool is_a_count = trail && trail->labels.empty() && input.dtype() != tf::DT_VARIANT &&
                            input.dtype() != tf::DT_RESOURCE;
    if (trail && !is_a_count && !is_replaced && !IsScratch(index)) {
      inputs_.push_back({trail, DimsOf(input)});
      places_.push_back(index);
    }
  }
  has_inputs_ = true;
  return inputs_;
}

// The way of most results: they are small, and nothing in the process is a NaN.
bool KernelRun::IsPlainlyFinite(const tf::Tensor& result) const {
  return !HasTrails() && result.NumElements() < kLeastBounded && FirstType() != tf::DT_INVALID &&
         IsOnHost(tf::DEVICE_MEMORY) && IsFinite(result);
}

// Batch normalization hands its gradient a sixth tensor, which holds any bits.
bool KernelRun::IsScratch(int index) const {
  return index == 5 && Contains(Op(), "FusedBatchNorm");
}

// For one that no kernel was seen to give, such as a constant, or an eager op's NumPy array.
TrailPointer KernelRun::ExamineInput(int index) {
  const tf::Tensor input = Input(index);
  std::vector<uint8_t> classes = Classes(input, context_->input_memory_type(index));
  TrailPointer trail;
  if (!classes.empty()) {
    const std::string& name =
        kernel_.def().input_size() > index ? kernel_.def().input(index) : Op();
    trail = Shared(Mixed(std::move(classes), {}, NewMarkOf("input", index, Op(), name, {})));
  }
  // TensorFlow uses one tensor for equal Python numbers, wherever they stand in the program.
  if (HasFloats(input)) {
    SetTrail(input, input.NumElements() > 1 ? trail : nullptr);
  }
  return trail;
}

// Then the step is lost to the overflow, whatever a kernel that we cannot see into adds to it.
bool KernelRun::HasGotOnlyOverflows() const {
  const auto has_only_those = [](const Trailed& input) {
    return input.trail->Summary(true).is_overflow && input.trail->Summary(false).is_overflow;
  };
  return !inputs_.empty() && std::all_of(inputs_.begin(), inputs_.end(), has_only_those);
}

// For an op that has made a NaN or an infinity of float16. A division by zero is no overflow.
bool KernelRun::Overflows(const std::string& op, bool is_nan) const {
  if (is_nan) {
    return KindOf(kernel_) == OpKind::kMixing;  // A sum may overflow in both directions.
  }
  if (DivisorOf(op) < 0 || op != Op()) {
    return DivisorOf(op) < 0;
  }
  const tf::Tensor divisor = OnHost(kept_input_, context_->input_memory_type(DivisorOf(op)));
  const SamebitsFloats floats = FloatsOf(divisor);
  const auto* const bits = static_cast<const uint16_t*>(floats.data);
  return std::none_of(bits, bits + floats.elements,
                      [](uint16_t one) { return (one & 0x7FFF) == 0; });
}

// `how` is as tools/audit/origins.py reads it.
NewMark KernelRun::NewMarkOf(const char* how, int index, const std::string& op,
                             const std::string& node, tf::DataType type) const {
  return [this, how, index, op, node, type](bool is_nan) {
    if (is_nan && op == "RealDiv" && before_[1] && before_[1]->labels.empty()) {
      return before_[1]->Summary(true);  // See FinishCount.
    }
    Mark mark;
    mark.is_overflow = std::string(how) == "made"
                           ? type == tf::DT_HALF && Overflows(op, is_nan)
                           : std::string(how) == "given" && HasGotOnlyOverflows();
    if (mark.is_overflow) {
      has_overflowed = true;
    }
    mark.is_given = std::string(how) == "input" || op == "_Arg" || op == "Const";
    const std::string detail = std::string("[\"") + how + "\", " + std::to_string(index) +
                               (is_nan ? ", true" : ", false") +
                               (mark.is_overflow ? ", true, " : ", false, ") +
                               InputsIfFused(kernel_) + "]";
    mark.sources = {SourceAt(&kernel_, op, detail, node)};
    return mark;
  };
}

void KernelRun::Follow(const tf::Tensor& result, int index, std::vector<uint8_t> classes) {
  if (classes.empty()) {
    SetTrail(result, nullptr);
    return;
  }
  const bool opens_an_element = Op() == "OptionalGetValue" && IsAnElement(Input(0));
  const OpKind kind = opens_an_element ? OpKind::kDataset : KindOf(kernel_);
  const bool computes = kind == OpKind::kElementwise || kind == OpKind::kMixing;
  // A result that has a trail already was only handed on, as out of a function or a list.
  const TrailPointer own = TrailOf(result);
  const bool is_overwritten = computes && IsAnInput(result);
  const bool is_a_number = Op() == "_Arg" && own && own->begins_here && result.NumElements() == 1;
  if (own && own != Unexamined() && kind != OpKind::kDataset && !is_overwritten && !is_a_number) {
    return;
  }
  if (kind == OpKind::kVariable && Inputs().empty()) {
    samebits_audit_variable_is_not_finite();  // We have not seen how it came to that.
  }
  const NewMark new_mark = NewMarkOf(computes                   ? "made"
                                     : kind == OpKind::kDataset ? "dataset"
                                                                : "given",
                                     computes ? 0 : index, Op(), kernel_.name(), result.dtype());
  if (Op() == kComposition) {
    // Running a part of the chain moves the kernel's result.
    const tf::Tensor kept = result;  // NOLINT(performance-unnecessary-copy-initialization)
    SetTrail(kept, Shared(ThroughComposition(kept)));
  } else if (kind == OpKind::kElementwise) {
    SetTrail(result, Shared(Elementwise(std::move(classes), DimsOf(result), Inputs(),
                                        ArithmeticOf(Op()), new_mark)));
  } else if (kind == OpKind::kDataset) {
    SetTrail(result, Shared(Mixed(std::move(classes), {}, new_mark)));
  } else if (IsASum(Op()) || IsAMatMul(Op())) {
    SetTrail(result, Shared(ThroughSums(std::move(classes), result, new_mark)));
  } else {
    SetTrail(result, Shared(ThroughMixing(std::move(classes), index, kind, new_mark)));
  }
}

// The likeliest sources explain the result. Trials show whether others may explain a part of it.
Trail KernelRun::ThroughMixing(std::vector<uint8_t> classes, int index, OpKind kind,
                               const NewMark& new_mark) {
  const bool has_masks = TakesMinusInfinityAsAMask(Op()) && !Inputs().empty();
  Trail trail =
      Mixed(std::move(classes),
            has_masks ? std::vector<Trailed>{WithoutMasks(Inputs()[0])} : Inputs(), new_mark);
  const bool is_opaque = kind == OpKind::kOpaque;
  if (trail.begins_here || (!is_opaque && kind != OpKind::kMixing)) {
    return trail;
  }
  for (Mark& nans : trail.marks) {
    Mark left_out;
    Kinds kinds;
    for (const Trailed& input : inputs_) {
      for (const Mark& mark : input.trail->marks) {
        if (nans.IsNan() && !mark.IsNan() && !nans.Covers(mark)) {
          left_out.Add(mark);
          kinds.set(mark.kind);
        }
      }
    }
    if (kinds.any() && (is_opaque || KindsInATrial(index, kinds)[SAMEBITS_NAN])) {
      nans.Add(left_out);
    }
  }
  if (is_opaque || KindsInATrial(index, {}).any()) {
    for (Mark& mark : trail.marks) {
      mark.Add(new_mark(mark.IsNan()));
    }
  }
  return trail;
}

// Each element of the result depends only on a row of each input.
Trail KernelRun::ThroughSums(std::vector<uint8_t> classes, const tf::Tensor& result,
                             const NewMark& new_mark) {
  std::vector<Trailed> rows;
  Dims dims = DimsOf(result);
  for (size_t i = 0; i < Inputs().size(); ++i) {
    const Trailed& input = inputs_[i];
    const int rank = static_cast<int>(input.dims.size());
    if (IsASum(Op())) {
      const tf::Tensor axes = Input(1);
      rows = {input};
      for (int64_t n = 0; n < axes.NumElements(); ++n) {
        const int64_t axis =
            axes.dtype() == tf::DT_INT32 ? axes.flat<int32_t>()(n) : axes.flat<tf::int64>()(n);
        rows[0] = Summed(rows[0], (axis + rank) % rank);
      }
      dims = rows[0].dims;
    } else if (places_[i] < 2) {
      const bool is_second = places_[i] == 1;
      const bool is_transposed = IsSet(kernel_, is_second ? "transpose_b" : "transpose_a") ||
                                 IsSet(kernel_, is_second ? "adj_y" : "adj_x");
      rows.push_back(Summed(input, is_second == is_transposed ? rank - 1 : rank - 2));
      if (is_transposed) {
        std::swap(rows.back().dims[rank - 1], rows.back().dims[rank - 2]);
      }
    } else {
      rows.push_back(input);  // a bias that was fused in
    }
  }
  return Elementwise(std::move(classes), dims, rows, Arithmetic::kPlain, new_mark);
}

// It runs ever longer beginnings of the chain, to see which of its ops makes each NaN.
Trail KernelRun::ThroughComposition(const tf::Tensor& result) {
  std::vector<Trailed> inputs = Inputs();
  const auto& ops = kernel_.def().attr().at("op_names").list().s();
  tf::NodeDef node = kernel_.def();
  auto& beginning = *(*node.mutable_attr())["op_names"].mutable_list();
  beginning.clear_s();
  Trail trail;
  for (const std::string& op : ops) {
    beginning.add_s(op);
    const int ops_left = ops.size() - beginning.s_size();
    const tf::Tensor value = ops_left == 0 ? result : Computed(node);
    const NewMark new_mark = NewMarkOf("made", ops_left, op, kernel_.name(), result.dtype());
    trail = Elementwise(Classes(value, tf::HOST_MEMORY), DimsOf(result), inputs, Arithmetic::kOther,
                        new_mark);
    inputs.assign(trail.marks.empty() ? 0 : 1, {Shared(trail), DimsOf(result)});
  }
  return trail;
}

// An element of a variable depends on the same one of its slots and of a dense update, and on any
// of a sparse one.
std::vector<Trailed> KernelRun::InputsOfUpdate(const tf::Tensor& value, bool is_sparse) {
  std::vector<Trailed> found;
  for (size_t i = 0; i < Inputs().size(); ++i) {
    const Trail& trail = *inputs_[i].trail;
    const tf::DataType type = kernel_.input_type(places_[i]);
    const bool is_in_place = !is_sparse || type == tf::DT_RESOURCE || tf::IsRefType(type);
    if (is_in_place && static_cast<int64_t>(trail.labels.size()) == value.NumElements()) {
      found.push_back({inputs_[i].trail, DimsOf(value)});
      continue;
    }
    for (const Mark& all : {trail.Summary(true), trail.Summary(false)}) {
      if (!all.sources.empty()) {
        found.push_back({Shared({{all}, {1}, false}), {}});
      }
    }
  }
  return found;
}

void KernelRun::FinishVariable(int index, const tf::Tensor& value, tf::MemoryType memory) {
  const bool is_sparse = Contains(Op(), "Scatter") || Contains(Op(), "Sparse");
  if (!HasFloats(value)) {
    return;
  }
  ForgetBound(value);
  // An update of a few rows must not read a whole table.
  if (is_sparse && Inputs().empty() && IsOnHost(memory) && AreIndexedRowsFinite(value)) {
    return;
  }
  std::vector<uint8_t> classes = Classes(value, memory);
  TrailPointer trail;
  if (!classes.empty()) {
    // An assignment may take its input's memory, and with it the trail.
    const bool is_taken = Op() == "AssignVariableOp" && ShareMemory(value, Input(1));
    const NewMark new_mark = NewMarkOf("made", 0, Op(), kernel_.name(), value.dtype());
    if (is_taken && !Inputs().empty()) {
      trail = Inputs()[0].trail;
    } else {
      trail = Shared(Elementwise(classes, DimsOf(value), InputsOfUpdate(value, is_sparse),
                                 Arithmetic::kOther, new_mark));
    }
    // An overflow may have come back through Python, as data. What came before any is not one.
    const auto is_overflow = [](const Mark& mark) { return mark.is_overflow; };
    const bool is_new = !before_[index] || !before_[index]->Has(classes) ||
                        std::any_of(trail->marks.begin(), trail->marks.end(), is_overflow);
    if (is_new && (has_overflowed || !trail->Summary(true).is_given)) {
      samebits_audit_variable_is_not_finite();
    }
    // A NaN that was there may have been only a placeholder.
    const Mark earlier = before_[index] ? before_[index]->Summary(true) : Mark();
    if (earlier.sources.empty() || (earlier.is_given && !trail->Summary(true).is_given)) {
      TellOfNans("variable", trail);
    }
  }
  SetTrail(value, trail);
}

// Such a kernel as XLA's may store an overflow in a variable.
void KernelRun::FinishOpaque() const {
  for (int index = 0; has_overflowed && index < context_->num_inputs(); ++index) {
    const tf::Tensor value = Variable(index);
    const bool is_seen = may_wait_ || IsOnHost(tf::DEVICE_MEMORY);
    if (HasFloats(value) && !(is_seen && Classes(value, tf::DEVICE_MEMORY).empty())) {
      samebits_audit_variable_is_not_finite();
    }
  }
}

// The gradient of a maximum divides by the number of elements that equal it. None equals a NaN, so
// the 0 / 0 there is that NaN's doing, and the count must carry its mark.
void KernelRun::FinishCount() {
  Trail count;
  for (const TrailPointer& input : before_) {
    const bool hands_it_on = input && (Op() == "Equal") != input->labels.empty();
    const Mark nans = hands_it_on ? input->Summary(true) : Mark();
    if (!nans.sources.empty() &&
        (count.marks.empty() || nans.sources.size() < count.marks[0].sources.size())) {
      count.marks = {nans};
    }
  }
  if (!count.marks.empty()) {
    SetTrail(*context_->mutable_output(0), Shared(count));
  }
}

// A list or an array has the marks of all that was put into it, and no labels.
void KernelRun::FinishContainer() {
  const OpKind kind = KindOf(kernel_);
  NoteWhetherAnElement(*context_->mutable_output(0), kind == OpKind::kDataset);
  if (kind != OpKind::kContainer) {
    return;
  }
  Trail all;
  for (const bool of_nans : {false, true}) {
    Mark marks = all.Summary(of_nans);
    for (const Trailed& input : Inputs()) {
      marks.Add(input.trail->Summary(of_nans));
    }
    all.marks.insert(all.marks.end(), marks.sources.empty() ? 0 : 1, marks);
  }
  if (kernel_.output_type(0) == tf::DT_VARIANT) {
    SetTrail(*context_->mutable_output(0), all.marks.empty() ? nullptr : Shared(all));
  } else if (kernel_.input_type(0) == tf::DT_RESOURCE && !all.marks.empty()) {
    SetTrailOfArray(ArrayName(), Shared(all));
  }
}

}  // namespace samebits_tf
