#include "tf_ops/op_kinds.h"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <unordered_map>
#include <unordered_set>

#include "tensorflow/core/framework/op.h"

namespace samebits_tf {
namespace {

const std::unordered_set<std::string>& WordsOf(const char* text) {
  std::istringstream words(text);
  return *new std::unordered_set<std::string>(std::istream_iterator<std::string>(words), {});
}

bool StartsWith(const std::string& text, const char* start) { return text.rfind(start, 0) == 0; }

// Without what oneDNN's version of an op, or our own, has before its name.
std::string PlainName(const std::string& op) {
  return op.substr(StartsWith(op, "_Mkl") ? 4 : StartsWith(op, "Samebits") ? 8 : 0);
}

// One that is missing here counts as mixing, which only makes its trail less exact.
bool IsElementwise(const std::string& op) {
  static const auto& ops = WordsOf(
      "Abs Acos Acosh Add AddN AddV2 Asin Asinh Atan Atan2 Atanh BiasAdd BroadcastTo Cast Ceil "
      "ClipByValue Cos Cosh Digamma Div DivNoNan Elu EluGrad Erf Erfc Erfinv Exp Expm1 Floor "
      "FloorDiv FloorMod Inv LeakyRelu LeakyReluGrad Lgamma Log Log1p Maximum Minimum Mul MulNoNan "
      "Ndtri Neg Pow RealDiv Reciprocal ReciprocalGrad Relu Relu6 Relu6Grad ReluGrad Rint Round "
      "Rsqrt RsqrtGrad Select SelectV2 Selu SeluGrad Sigmoid SigmoidGrad Sign Sin Sinh Snapshot "
      "Softplus SoftplusGrad Softsign SoftsignGrad Sqrt SqrtGrad Square SquaredDifference Sub "
      "Swish "
      "Tan Tanh TanhGrad Xdivy Xlog1py Xlogy _UnaryOpsComposition");
  return ops.count(PlainName(op)) != 0;
}

bool IsPlain(tf::DataType type) {
  type = tf::BaseType(type);
  return IsFloat(type) || tf::DataTypeIsInteger(type) || type == tf::DT_BOOL;
}

}  // namespace

OpKind KindOf(const tf::OpKernel& kernel) {
  const std::string& op = kernel.type_string();
  const tf::OpDef* definition = nullptr;
  const auto runs_code = [](const tf::OpDef::AttrDef& attribute) {
    return attribute.type().find("func") != std::string::npos || attribute.name() == "token";
  };
  if (!tf::OpRegistry::Global()->LookUpOpDef(op, &definition).ok() || kernel.num_inputs() == 0 ||
      std::any_of(definition->attr().begin(), definition->attr().end(), runs_code)) {
    return OpKind::kOpaque;
  }
  if (op.find("IteratorGetNext") != std::string::npos) {
    return OpKind::kDataset;
  }
  if (StartsWith(op, "TensorList") || StartsWith(op, "TensorArray") ||
      (op == "AddN" && kernel.input_type(0) == tf::DT_VARIANT)) {
    return OpKind::kContainer;
  }
  if (kernel.input_type(0) == tf::DT_RESOURCE &&
      (StartsWith(op, "Resource") || op.find("Variable") != std::string::npos)) {
    return OpKind::kVariable;
  }
  const auto& types = kernel.input_types();
  if (definition->is_stateful() || !std::all_of(types.begin(), types.end(), IsPlain)) {
    return OpKind::kOpaque;
  }
  const auto layout = kernel.def().attr().find("data_format");
  const bool has_channels_first =
      layout != kernel.def().attr().end() && layout->second.s() != "NHWC";
  return IsElementwise(op) && !has_channels_first ? OpKind::kElementwise : OpKind::kMixing;
}

Arithmetic ArithmeticOf(const std::string& op) {
  static const auto& sums = WordsOf("Add AddN AddV2 BiasAdd");
  static const auto& plain =
      WordsOf("Div Mul RealDiv ReciprocalGrad SigmoidGrad SquaredDifference Sub TanhGrad");
  return sums.count(PlainName(op)) != 0    ? Arithmetic::kSum
         : plain.count(PlainName(op)) != 0 ? Arithmetic::kPlain
                                           : Arithmetic::kOther;
}

bool IsASum(const std::string& op) { return op == "Sum" || op == "Mean" || op == "Prod"; }

bool IsAMatMul(const std::string& op) {
  static const auto& ops =
      WordsOf("BatchMatMul BatchMatMulV2 BatchMatMulV3 MatMul NativeFusedMatMul _FusedMatMul");
  return ops.count(PlainName(op)) != 0;
}

bool TakesMinusInfinityAsAMask(const std::string& op) {
  static const auto& ops = WordsOf("LogSoftmax Max MaxPool Softmax");
  return ops.count(PlainName(op)) != 0;
}

Growth GrowthOf(const std::string& op) {
  static const auto& growths = *[] {
    auto* const all = new std::unordered_map<std::string, Growth>;
    const auto add = [&](Growth growth, const char* ops) {
      for (const std::string& name : WordsOf(ops)) {
        (*all)[name] = (*all)["_Mkl" + name] = (*all)["_MklNative" + name] = growth;
      }
    };
    add(Growth::kNone,
        "BroadcastTo Maximum Minimum Neg Pad Relu Relu6 Relu6Grad ReluGrad Slice Tile Transpose");
    add(Growth::kSum, "Add AddN AddV2 BiasAdd Sub");
    add(Growth::kProduct, "Mul");
    add(Growth::kSquaredSum, "Square SquaredDifference");
    add(Growth::kSumOfProducts,
        "BatchMatMulV2 Conv2D Conv2DBackpropInput DepthwiseConv2dNative "
        "DepthwiseConv2dNativeBackpropInput MatMul");
    return all;
  }();
  const auto found = growths.find(op);
  return found == growths.end() ? Growth::kUnknown : found->second;
}

int DivisorOf(const std::string& op) {
  static const auto& first = WordsOf("Inv Log Pow Reciprocal Rsqrt SqrtGrad");
  static const auto& second = WordsOf("Div RealDiv Xdivy Xlogy");
  return first.count(op) != 0 ? 0 : second.count(op) != 0 ? 1 : -1;
}

bool WritesNothing(const std::string& op) {
  static const auto& ops = WordsOf(
      "Empty Enter Exit ExpandDims Identity IdentityN Merge NextIteration RefEnter RefExit "
      "RefIdentity RefMerge RefNextIteration RefSwitch Reshape Squeeze StopGradient Switch "
      "TemporaryVariable Variable VariableV2 _EagerConst _ParallelConcatStart _SwitchN");
  return ops.count(op) != 0;
}

}  // namespace samebits_tf
