// A node's way through tiling and the kernel's entry, on the simulator.
#include "kernels/cann/entry.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <type_traits>
#include <vector>

#include "kernels/cann/node_tiling.h"
#include "kernels/sim/core.h"

namespace samebits::cann {
namespace {

// For static shapes, CANN rebuilds it from its bytes in a constant expression.
static_assert(std::is_trivial_v<TilingData> && std::is_standard_layout_v<TilingData>);

constexpr uint32_t kSignature = 0x41234560;
using Words = std::vector<uint32_t>;

ShapedNode FloatNode(const Shape& x, const Shape& y, const char* semantics, bool witness) {
  return {{x, y}, {DType::kFloat32, DType::kFloat32}, semantics, witness};
}

// Relu6Grad(-1, 7) in each of `count` elements.
Words MaskedGradients(int64_t count, const char* semantics, bool witness) {
  const TilingData data =
      TileNode(Relu6Grad::kSpec, FloatNode({count}, {count}, semantics, witness), kAscend950);
  Words x(count, 0xbf800000);
  Words y(count, 0x40e00000);
  Words z(count, 0xdeadbeef);
  const auto bytes = [](Words& words) { return reinterpret_cast<uint8_t*>(words.data()); };
  const auto kernel = [&] {
    on_core::RunNode<Relu6Grad, float, kSignature>(bytes(x), bytes(y), bytes(z), data);
  };
  sim::RunCores({data.plan.cores, data.plan.ub_bytes, kernel}, 0, data.plan.cores);
  return z;
}

TEST(Entry, FollowsTheNodesRules) {
  EXPECT_EQ(MaskedGradients(10001, "tensorflow", false), Words(10001, 0x80000000));
  EXPECT_EQ(MaskedGradients(10001, "cann", false), Words(10001, 0));
}

TEST(Entry, AWitnessWritesTheSignatureAndTheRules) {
  EXPECT_EQ(MaskedGradients(8, "tensorflow", true), Words(8, kSignature));
  EXPECT_EQ(MaskedGradients(8, "cann", true), Words(8, kSignature + 1));
}

TEST(TileNode, PlansForTheChipAtHand) {
  const ShapedNode node = FloatNode({1000000}, {}, "cann", false);
  const Plan plan = TileNode(MulNoNan::kSpec, node, {8, 65536, 0}).plan;
  EXPECT_EQ(plan.cores, 8U);
  EXPECT_LE(plan.ub_bytes, 65536U);
}

TEST(TileNode, AnEmptyTensorStillGetsACore) {
  const ShapedNode node = FloatNode({0, 3}, {3}, "cann", false);
  EXPECT_EQ(TileNode(MulNoNan::kSpec, node, kAscend950).plan.cores, 1U);
}

TEST(TileNode, RefusesWhatTheKernelCannotRun) {
  const ShapedNode refused[] = {
      FloatNode({2, 3}, {3}, "cann", false),
      FloatNode({-1}, {-1}, "cann", false),
      FloatNode({3}, {3}, "other", false),
      FloatNode({3}, {1}, "cann", true),
      {{{3}, {3}}, {DType::kFloat16, DType::kFloat16}, "cann", true},
      {{{3}, {3}}, {DType::kFloat32, DType::kFloat16}, "cann", false},
      {{{3}, {3}}, {DType::kInt32, DType::kInt32}, "cann", false},
      {{{3}, {3}}, {}, "cann", false},
  };
  for (const ShapedNode& node : refused) {
    EXPECT_THROW(TileNode(Relu6Grad::kSpec, node, kAscend950), std::invalid_argument)
        << "node " << &node - refused;
  }
}

}  // namespace
}  // namespace samebits::cann
