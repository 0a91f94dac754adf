#include "kernels/cann/inference.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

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

TEST(InferRange, TakesRangesWhoseEndsDoNotFitEachOther) {
  for (const ShapeRule rule : {ShapeRule::kBroadcast, ShapeRule::kSameOrOneElement}) {
    for (const int64_t least : {1, 2}) {
      const ShapeRange range = InferRange(rule, {{least, 32}, {16, 32}}, {{16, 32}, {16, 32}});
      EXPECT_EQ(range.least, Shape({16, 32}));
      EXPECT_EQ(range.most, Shape({16, 32}));
    }
  }
}

TEST(InferRange, KeepsAnOpenEndAndLinesUpAtTheLastAxis) {
  const ShapeRange range = InferRange(ShapeRule::kBroadcast, {{0, 1}, {-1, -1}}, {{2}, {9}});
  EXPECT_EQ(range.least, Shape({0, 2}));
  EXPECT_EQ(range.most, Shape({-1, 9}));
  EXPECT_EQ(InferRange(ShapeRule::kSameOrOneElement, {{2, 3}, {-1, 3}}, {{}, {}}).most,
            Shape({-1, 3}));
}

// Every pair of small ranges, against the shape rule on each pair of shapes in them.
TEST(InferRange, IsTheLeastThatHoldsEveryOutput) {
  std::vector<ShapeRange> ranges;
  for (int64_t least = 0; least < 5; ++least) {
    for (int64_t most = least; most < 5; ++most) {
      ranges.push_back({{least}, {most}});
    }
  }
  const auto outputs = [](ShapeRule rule, const ShapeRange& x, const ShapeRange& y) {
    Shape sizes;
    for (int64_t a = x.least[0]; a <= x.most[0]; ++a) {
      for (int64_t b = y.least[0]; b <= y.most[0]; ++b) {
        if (a == b || b == 1 || (a == 1 && rule == ShapeRule::kBroadcast)) {
          sizes.push_back(OutputShape(rule, {a}, {b})[0]);
        }
      }
    }
    std::sort(sizes.begin(), sizes.end());
    return sizes;
  };
  for (const ShapeRule rule : {ShapeRule::kBroadcast, ShapeRule::kSameOrOneElement}) {
    for (const ShapeRange& x : ranges) {
      for (const ShapeRange& y : ranges) {
        const Shape sizes = outputs(rule, x, y);
        if (sizes.empty()) {
          EXPECT_THROW(InferRange(rule, x, y), std::invalid_argument);
          continue;
        }
        EXPECT_EQ(InferRange(rule, x, y).least, Shape{sizes.front()});
        EXPECT_EQ(InferRange(rule, x, y).most, Shape{sizes.back()});
      }
    }
  }
}

}  // namespace
}  // namespace samebits::cann
