#include "kernels/cann/inference.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace samebits::cann {
namespace {

TEST(InferShape, BroadcastsUnknownDimensions) {
  EXPECT_EQ(InferShape(ShapeRule::kBroadcast, {-1, 1, -1}, {4, 5}), Shape({-1, 4, 5}));
  EXPECT_EQ(InferShape(ShapeRule::kBroadcast, {}, {}), Shape{});
}

TEST(InferShape, AnUnknownRankOnEitherSideHidesABroadcast) {
  EXPECT_EQ(InferShape(ShapeRule::kBroadcast, {kUnknownRank}, {3}), Shape{kUnknownRank});
  EXPECT_EQ(InferShape(ShapeRule::kBroadcast, {3}, {kUnknownRank}), Shape{kUnknownRank});
}

TEST(InferShape, OtherwiseTheFirstInputDecides) {
  EXPECT_EQ(InferShape(ShapeRule::kSameOrOneElement, {2, -1}, {kUnknownRank}), Shape({2, -1}));
  EXPECT_EQ(InferShape(ShapeRule::kSameOrOneElement, {kUnknownRank}, {1}), Shape{kUnknownRank});
  EXPECT_EQ(InferShape(ShapeRule::kSameOrOneElement, {2, -1}, {-1, 3}), Shape({2, 3}));
}

TEST(InferShape, RefusesWhatCannotFit) {
  EXPECT_THROW(InferShape(ShapeRule::kBroadcast, {2}, {3}), std::invalid_argument);
  EXPECT_THROW(InferShape(ShapeRule::kSameOrOneElement, {2, 3}, {3}), std::invalid_argument);
  EXPECT_THROW(InferShape(ShapeRule::kBroadcast, {2, kUnknownRank}, {1}), std::invalid_argument);
}

}  // namespace
}  // namespace samebits::cann
