// What we know of how an op's results depend on its inputs.
#ifndef TF_OPS_OP_KINDS_H_
#define TF_OPS_OP_KINDS_H_

#include <cstdint>
#include <string>

#include "tf_ops/kernel.h"
#include "tf_ops/trail.h"

namespace samebits_tf {

enum class OpKind : uint8_t {
  kElementwise,
  kMixing,     // Its results depend on its inputs alone, in any way.
  kVariable,   // It reads or changes the variables among its inputs.
  kContainer,  // It moves tensors into or out of a list or an array.
  kDataset,
  kOpaque,  // Its results may come from elsewhere, so it is always among their sources.
};

OpKind KindOf(const tf::OpKernel& kernel);

Arithmetic ArithmeticOf(const std::string& op);

// Over the axes in its second input.
bool IsASum(const std::string& op);

bool IsAMatMul(const std::string& op);

bool TakesMinusInfinityAsAMask(const std::string& op);

// How much larger than its inputs an op's result can be, if they are finite.
enum class Growth : uint8_t { kNone, kSum, kProduct, kSquaredSum, kSumOfProducts, kUnknown };
Growth GrowthOf(const std::string& op);

// The input at whose zeros the op gives an infinity, or -1.
int DivisorOf(const std::string& op);

// Whether it hands on memory without writing to it.
bool WritesNothing(const std::string& op);

}  // namespace samebits_tf

#endif  // TF_OPS_OP_KINDS_H_
