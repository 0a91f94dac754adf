#include "kernels/tiling/shapes.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

namespace samebits {
namespace {

std::string Refusal(ShapeRule rule, const Shape& x, const Shape& y) {
  try {
    ElementCount(OutputShape(rule, x, y));
    MergeAxes(x, y);
  } catch (const std::invalid_argument& problem) {
    return problem.what();
  }
  return "accepted";
}

TEST(Broadcast, FollowsNumPy) {
  EXPECT_EQ(OutputShape(ShapeRule::kBroadcast, {}, {}), Shape{});
  EXPECT_EQ(OutputShape(ShapeRule::kBroadcast, {5, 1, 3}, {4, 1}), (Shape{5, 4, 3}));
  EXPECT_EQ(OutputShape(ShapeRule::kBroadcast, {1}, {2, 0}), (Shape{2, 0}));
}

TEST(Broadcast, InfersWhatUnknownDimensionsAllow) {
  EXPECT_EQ(OutputShape(ShapeRule::kBroadcast, {-1, -1, -1, -1}, {1, 7, -1, 0}),
            (Shape{-1, 7, -1, 0}));
}

TEST(Broadcast, NamesBothShapesWhenItRefuses) {
  EXPECT_NE(Refusal(ShapeRule::kBroadcast, {-1, 3}, {4}).find("[?,3] vs. [4]"), std::string::npos);
  EXPECT_NE(Refusal(ShapeRule::kBroadcast, {0}, {2}).find("[0] vs. [2]"), std::string::npos);
  EXPECT_NE(Refusal(ShapeRule::kBroadcast, {-2}, {1}).find("negative"), std::string::npos);
  EXPECT_NE(Refusal(ShapeRule::kBroadcast, {1LL << 40, 1}, {1LL << 40}).find("too many"),
            std::string::npos);
}

TEST(SameOrOneElement, TakesNothingElse) {
  constexpr ShapeRule kRule = ShapeRule::kSameOrOneElement;
  EXPECT_EQ(OutputShape(kRule, {2, 3}, {}), (Shape{2, 3}));
  EXPECT_EQ(OutputShape(kRule, {}, {1}), Shape{});
  EXPECT_EQ(OutputShape(kRule, {-1, 3}, {2, -1}), (Shape{2, 3}));
  EXPECT_EQ(OutputShape(kRule, {2, 3}, {-1}), (Shape{2, 3}));
  for (const Shape& features : {Shape{1, 1}, Shape{3}, Shape{2, 1}, Shape{3, 2}}) {
    EXPECT_NE(Refusal(kRule, {2, 3}, features).find(ToString(features)), std::string::npos);
  }
}

TEST(MergeAxes, JoinsNeighboursThatBroadcastAlike) {
  const auto axes = MergeAxes({16, 1, 32, 784}, {32, 784});
  ASSERT_EQ(axes.size(), 2U);
  EXPECT_EQ(axes[0].size, 16U);
  EXPECT_FALSE(axes[0].present[1]);
  EXPECT_EQ(axes[1].size, 32U * 784);
}

TEST(MergeAxes, TakesEightAndRefusesNine) {
  EXPECT_EQ(MergeAxes({2, 1, 2, 1, 2, 1, 2, 1}, {1, 2, 1, 2, 1, 2, 1, 2}).size(), 8U);
  EXPECT_NE(Refusal(ShapeRule::kBroadcast, {2, 1, 2, 1, 2, 1, 2, 1, 2}, {2, 1, 2, 1, 2, 1, 2, 1})
                .find("9 merged axes"),
            std::string::npos);
}

}  // namespace
}  // namespace samebits
