// A node's way through tiling and the kernel's entry, on the simulator.
#include "kernels/cann/entry.h"

#include <gtest/gtest.h>

#include <set>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernels/cann/node_tiling.h"
#include "kernels/sim/core.h"

namespace samebits::cann {
namespace {

// For static shapes, CANN rebuilds it from its bytes in a constant expression.
static_assert(std::is_trivial_v<Plan> && std::is_standard_layout_v<Plan>);
static_assert(sizeof(FlatPlan) % 8 == 0 && sizeof(BroadcastPlan) % 8 == 0, "as the vendor asks");

constexpr uint32_t kSignature = 0x41234560;
using Words = std::vector<uint32_t>;

ShapedNode FloatNode(const Shape& x, const Shape& y, const char* semantics, bool witness) {
  return {{x, y}, {DType::kFloat32, DType::kFloat32}, semantics, witness};
}

// As the generated entry does, with a branch for each key.
template <typename Op, uint32_t... kKey>
void Enter(const NodeTiling& tiling, Words& x, Words& y, Words& z,
           std::integer_sequence<uint32_t, kKey...> /*keys*/) {
  const auto bytes = [](Words& words) { return reinterpret_cast<uint8_t*>(words.data()); };
  const auto branch = [&](auto key) {
    if constexpr (key < kFlatKeys) {
      on_core::RunKey<Op, float, kSignature, key>(bytes(x), bytes(y), bytes(z),
                                                  on_core::ReadFlatPlan(&tiling.plan.flat));
    } else {
      on_core::RunKey<Op, float, kSignature, key>(bytes(x), bytes(y), bytes(z),
                                                  tiling.plan.broadcast);
    }
  };
  ((tiling.key == kKey ? branch(std::integral_constant<uint32_t, kKey>()) : void()), ...);
}

// The op on inputs that hold one word each.
template <typename Op>
Words Filled(const ShapedNode& node, uint32_t x_word, uint32_t y_word) {
  const NodeTiling tiling = TileNode(Op::kSpec, node, kAscend950);
  Words x(ElementCount(node.shapes[0]), x_word);
  Words y(ElementCount(node.shapes[1]), y_word);
  Words z(ElementCount(OutputShape(Op::kSpec.shapes, node.shapes[0], node.shapes[1])), 0xdeadbeef);
  const auto kernel = [&] {
    Enter<Op>(tiling, x, y, z, std::make_integer_sequence<uint32_t, kKeysOf<Op>>());
  };
  sim::RunCores({tiling.plan.cores, tiling.plan.ub_bytes, kernel}, 0, tiling.plan.cores);
  return z;
}

// Relu6Grad(-1, 7) in each of `count` elements.
Words MaskedGradients(int64_t count, const char* semantics, bool witness) {
  return Filled<Relu6Grad>(FloatNode({count}, {count}, semantics, witness), 0xbf800000, 0x40e00000);
}

TEST(Entry, EachPathAndKernelHasAKeyOfItsOwn) {
  const Shape pairs[][2] = {{{99}, {99}},      {{99}, {}},         {{}, {99}},
                            {{9, 500}, {500}}, {{9, 500}, {9, 1}}, {{9, 1}, {9, 500}},
                            {{900, 3}, {3}},   {{3}, {900, 3}},    {{900, 1}, {3}}};
  std::set<uint32_t> keys;
  for (const auto& [x, y] : pairs) {
    for (const auto& [semantics, word] : {std::pair{"tensorflow", 0U}, {"cann", 2U}, {"xla", 0U}}) {
      const ShapedNode node = FloatNode(x, y, semantics, false);
      const Words z = Filled<MulNoNan>(node, 1, 0x40000000);  // twice the least subnormal
      EXPECT_EQ(z, Words(z.size(), word)) << ToString(x) << ToString(y);
      keys.insert(TileNode(MulNoNan::kSpec, node, kAscend950).key);
    }
  }
  EXPECT_EQ(keys.size(), 2 * std::size(pairs));
}

TEST(Entry, FollowsTheNodesRules) {
  EXPECT_EQ(MaskedGradients(10001, "tensorflow", false), Words(10001, 0x80000000));
  EXPECT_EQ(MaskedGradients(10001, "cann", false), Words(10001, 0));
  EXPECT_EQ(MaskedGradients(10001, "xla", false), Words(10001, 0));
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
