#include "kernels/cann/narrowing.h"

#include <gtest/gtest.h>

#include "kernels/ops/op_list.h"

namespace samebits::cann {
namespace {

constexpr std::optional<DType> kHalf = DType::kFloat16;
constexpr std::optional<DType> kBrain = DType::kBfloat16;
constexpr std::optional<DType> kNoCast;

std::optional<DType> TypeAmong(const CastsRoundNode& casts) {
  return NarrowType(Relu6Grad::kSpec, "n", casts);
}

TEST(Narrowing, TakesTheTypeOfAllTheNeighbours) {
  EXPECT_EQ(TypeAmong({{kHalf, kHalf}, {kHalf, kHalf}}), kHalf);
  EXPECT_EQ(TypeAmong({{kBrain, kBrain}, {kBrain}}), kBrain);
}

TEST(Narrowing, KeepsFloat32IfAnyNeighbourCouldSeeOtherBits) {
  EXPECT_EQ(TypeAmong({{kHalf, kNoCast}, {kHalf}}), std::nullopt);
  EXPECT_EQ(TypeAmong({{kHalf, kHalf}, {kHalf, kNoCast}}), std::nullopt);
  EXPECT_EQ(TypeAmong({{kHalf, kHalf}, {kBrain}}), std::nullopt);
  EXPECT_EQ(TypeAmong({{kHalf, kHalf}, {}}), std::nullopt);
  EXPECT_EQ(TypeAmong({{DType::kInt32, DType::kInt32}, {DType::kInt32}}), std::nullopt);
}

TEST(Narrowing, OnlyAGateHasItsResultWidenedAgain) {
  const CastsRoundNode before_a_bias{{kHalf, kHalf}, {kHalf, kNoCast}, true};
  EXPECT_EQ(TypeAmong(before_a_bias), kHalf);
  EXPECT_EQ(NarrowType(MulNoNan::kSpec, "n", before_a_bias), std::nullopt);
  EXPECT_EQ(TypeAmong({{kHalf, kNoCast}, {kHalf, kNoCast}, true}), std::nullopt);
}

}  // namespace
}  // namespace samebits::cann
