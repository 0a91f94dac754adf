// Each simulated call against the vendor's documentation. The comment on a test names its page,
// under docs/zh/api in asc-devkit; "boundary values" is 附录/Reg矢量计算接口边界值汇总.md.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "kernel_operator.h"

namespace {

using AscendC::CMPMODE;
namespace Reg = AscendC::Reg;
namespace sim = samebits::sim;
using Words = std::vector<uint32_t>;
using Shorts = std::vector<uint16_t>;
using Floats = std::vector<float>;

constexpr float kInf = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kMax = std::numeric_limits<float>::max();
constexpr uint16_t kHalfMax = 0x7BFF;
constexpr uint16_t kHalfInf = 0x7C00;
constexpr uint16_t kHalfNan = 0x7E00;
constexpr uint16_t kMinus = 0x8000;

constexpr Reg::DivSpecificMode kFlushing{Reg::MaskMergeMode::ZEROING, false,
                                         AscendC::DivAlgo::PRECISION_1ULP_FTZ_TRUE};

// Each test runs as if inside a kernel, on a core that does not saturate.
class Api : public testing::Test {
 protected:
  void SetUp() override {
    sim::RunCores({1, 8192, [] {}}, 0, 1);
    std::fill_n(sim::current_core.ub, 8192, 0xEE);
    AscendC::SetCtrlSpr<48, 48>(1);
  }

  template <typename T>
  static T* Ub(uint32_t address = 0) {
    return reinterpret_cast<T*>(Local<T>(address).GetPhyAddr());
  }

  template <typename T>
  static AscendC::LocalTensor<T> Local(uint32_t address = 0) {
    return {AscendC::TPosition::VECCALC, address, 1024};
  }

  template <typename T>
  static AscendC::GlobalTensor<T> Global(std::vector<T>& values) {
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(values.data(), values.size());
    return tensor;
  }

  template <typename T>
  static std::vector<T> Counting(size_t count) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T{0});
    return values;
  }

  template <typename T, typename Value>
  static Reg::RegTensor<T> From(std::vector<Value> values) {
    values.resize(256 / sizeof(Value));
    Reg::RegTensor<T> lanes;
    Reg::LoadAlign(lanes, reinterpret_cast<T*>(values.data()));
    return lanes;
  }

  template <typename Value, typename T>
  static std::vector<Value> First(size_t count, Reg::RegTensor<T>& lanes) {
    std::vector<Value> values(256 / sizeof(Value));
    Reg::MaskReg all = Reg::CreateMask<T>();
    Reg::StoreAlign(reinterpret_cast<T*>(values.data()), lanes, all);
    values.resize(count);
    return values;
  }

  template <typename Bits>
  static std::string Show(size_t count, Reg::MaskReg& mask) {
    auto ones = From<Bits>(std::vector<Bits>(128, '1'));
    auto zeros = From<Bits>(std::vector<Bits>(128, '0'));
    Reg::Select(ones, ones, zeros, mask);
    const std::vector<Bits> digits = First<Bits>(count, ones);
    return {digits.begin(), digits.end()};
  }

  template <typename T, typename Value>
  static std::vector<Value> Product(const std::vector<Value>& a, const std::vector<Value>& b) {
    auto x = From<T>(a);
    auto y = From<T>(b);
    Reg::MaskReg all = Reg::CreateMask<T>();
    Reg::Mul(x, x, y, all);
    return First<Value>(a.size(), x);
  }

  template <CMPMODE kMode>
  static std::string Against(float value) {
    auto x = From<float>(Floats(7, value));
    auto y = From<float>(Floats{-kMax, kMax, 0.0F, -0.0F, kNan, kInf, -kInf});
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::MaskReg result;
    Reg::Compare<float, kMode>(result, x, y, all);
    return Show<uint32_t>(7, result);
  }
};

// Boundary values, table 16.
TEST_F(Api, MulOfHalfInBothModes) {
  const Shorts a{kMinus | kHalfMax, kMinus | kHalfMax, kHalfMax, kHalfMax, kHalfInf, kMinus};
  const Shorts b{kMinus | kHalfMax, kHalfMax, kMinus, kHalfInf, kMinus | kHalfInf, kMinus};
  EXPECT_EQ(Product<half>(a, b),
            (Shorts{kHalfInf, kMinus | kHalfInf, kMinus, kHalfInf, kMinus | kHalfInf, 0}));
  EXPECT_GT(Product<half>(Shorts{0}, Shorts{kHalfInf})[0] & 0x7FFF, kHalfInf);
  AscendC::SetCtrlSpr<48, 48>(0);
  EXPECT_EQ(Product<half>(a, b),
            (Shorts{kHalfMax, kMinus | kHalfMax, kMinus, kHalfMax, kMinus | kHalfMax, 0}));
  EXPECT_EQ(Product<half>(Shorts{0, kHalfNan}, Shorts{kHalfInf, kHalfMax}), (Shorts{0, 0}));
}

// Boundary values, table 16: float never saturates, and integers wrap.
TEST_F(Api, MulOfFloatAndIntegers) {
  AscendC::SetCtrlSpr<48, 48>(0);
  EXPECT_EQ(Product<float>(Floats{-kMax, kMax}, Floats{kMax, kInf}), (Floats{-kInf, kInf}));
  EXPECT_TRUE(std::isnan(Product<float>(Floats{0}, Floats{kInf})[0]));
  EXPECT_EQ(Product<int32_t>(Words{0x80000000, 0x80000000, 0x7FFFFFFF},
                             Words{0x80000000, 0x7FFFFFFF, 0x7FFFFFFF}),
            (Words{0, 0x80000000, 1}));
  EXPECT_EQ(Product<int16_t>(Shorts{0x8000, 0x8000, 0x7FFF}, Shorts{0x8000, 0x7FFF, 0x7FFF}),
            (Shorts{0, 0x8000, 1}));
}

// 附录/Reg矢量计算接口精度标准汇总.md: 0 ulp with subnormals; bfloat16 rounds the float product.
TEST_F(Api, MulRoundsToEvenAndKeepsSubnormals) {
  EXPECT_EQ(Product<float>(Words{3, 0x00800000}, Words{0x3F000000, 0x3F000000}),
            (Words{2, 0x00400000}));
  EXPECT_EQ(Product<half>(Shorts{3, 1, 0x3C01}, Shorts{0x3800, 0x3800, 0x3E00}),
            (Shorts{2, 0, 0x3E02}));
  EXPECT_EQ(Product<bfloat16_t>(Shorts{0x3F81, 0x3F83, 3}, Shorts{0x3FC0, 0x3FC0, 0x3F00}),
            (Shorts{0x3FC2, 0x3FC4, 2}));
}

// Boundary values, table 11; Reg矢量计算/基础算术/Adds.md and Muls.md.
TEST_F(Api, AddAndTheScalarForms) {
  Reg::MaskReg all = Reg::CreateMask<int16_t>();
  auto a = From<half>(Shorts{kHalfMax, kMinus | kHalfMax, kMinus, 0});
  auto b = From<half>(Shorts{kHalfMax, kHalfMax, kMinus, kMinus});
  Reg::Add(a, a, b, all);
  EXPECT_EQ(First<uint16_t>(4, a), (Shorts{kHalfInf, 0, kMinus, 0}));
  auto integers = From<int32_t>(Words{0x7FFFFFFF, 5});
  Reg::Add(integers, integers, integers, all);
  Reg::Adds(integers, integers, 1, all);
  Reg::Muls(integers, integers, -3, all);
  EXPECT_EQ(First<int32_t>(2, integers), (std::vector<int32_t>{3, -33}));
}

// Boundary values, table 1; the precision page says that neither supports subnormals.
TEST_F(Api, ExpAndDiv) {
  Reg::MaskReg all = Reg::CreateMask<float>();
  auto a = From<float>(Floats{-kMax, kMax, -0.0F, -kInf});
  Reg::Exp(a, a, all);
  EXPECT_EQ(First<float>(4, a), (Floats{0, kInf, 1, 0}));
  a = From<float>(Floats{3, 0x1p-126F});
  auto b = From<float>(Floats{2, 2});
  Reg::Div<float, &kFlushing>(a, a, b, all);
  EXPECT_EQ(First<float>(2, a), (Floats{1.5, 0}));
}

// Reg矢量计算/基础算术/Div.md, table 8, and boundary values, table 18.
TEST_F(Api, DivReadsSubnormalsAsZero) {
  Reg::MaskReg all = Reg::CreateMask<float>();
  auto a = From<float>(Words{0x3F800000, 0x7F7FFFFF, 0xFF800000, 0x0014440B});
  auto b = From<float>(Words{0x8036A794, 0xFF7FFFFF, 0x7F7FFFFF, 0x0053E3CF});
  Reg::Div<float, &kFlushing>(a, a, b, all);
  EXPECT_EQ(First<float>(3, a), (Floats{-kInf, -1, -kInf}));
  EXPECT_TRUE(std::isnan(First<float>(4, a)[3]));
}

// Boundary values, table 14.
TEST_F(Api, SubOfIntegersWraps) {
  Reg::MaskReg all = Reg::CreateMask<int16_t>();
  auto a = From<int16_t>(Shorts{0x8000, 0x8000, 0x7FFF, 0x7FFF});
  auto b = From<int16_t>(Shorts{0x8000, 0x7FFF, 0x8000, 0x7FFF});
  Reg::Sub(a, a, b, all);
  EXPECT_EQ(First<uint16_t>(4, a), (Shorts{0, 1, 0xFFFF, 0}));
  auto c = From<int32_t>(Words{0x80000000, 0x7FFFFFFF});
  auto d = From<int32_t>(Words{0x7FFFFFFF, 0x80000000});
  Reg::Sub(c, c, d, all);
  EXPECT_EQ(First<uint32_t>(2, c), (Words{1, 0xFFFFFFFF}));
}

// Boundary values, table 29: MAX * MAX - inf is no NaN, so the product is not rounded. The
// precision page says the same, and Reg矢量计算/复合计算/MulAddDst.md that masked lanes become 0.
TEST_F(Api, MulAddDstIsFused) {
  uint32_t count = 5;
  Reg::MaskReg five = Reg::UpdateMask<float>(count);
  auto a = From<float>(Floats{kMax, kMax, 0, 1 + 0x1p-23F, 0, 2});
  auto b = From<float>(Floats{kMax, -kMax, kMax, 1 - 0x1p-23F, kInf, 2});
  auto sum = From<float>(Floats{-kInf, kInf, -kMax, -1, 0, 2});
  Reg::MulAddDst(sum, a, b, five);
  EXPECT_EQ(First<float>(4, sum), (Floats{-kInf, kInf, -kMax, -0x1p-46F}));
  EXPECT_TRUE(std::isnan(First<float>(5, sum)[4]));
  EXPECT_EQ(First<uint32_t>(6, sum)[5], 0U);
}

// Reg矢量计算/逻辑计算/ShiftLefts.md: past the width it gives 0.
TEST_F(Api, ShiftLefts) {
  Reg::MaskReg all = Reg::CreateMask<uint32_t>();
  auto a = From<uint32_t>(Words{0x8001800C, 1});
  Reg::ShiftLefts(a, a, int16_t{16}, all);
  EXPECT_EQ(First<uint32_t>(2, a), (Words{0x800C0000, 0x10000}));
  Reg::ShiftLefts(a, a, int16_t{33}, all);
  EXPECT_EQ(First<uint32_t>(2, a), (Words{0, 0}));
}

// Boundary values, table 31.
TEST_F(Api, CompareOnSpecialValues) {
  EXPECT_EQ(Against<CMPMODE::EQ>(-0.0F), "0011000");
  EXPECT_EQ(Against<CMPMODE::EQ>(kNan), "0000000");
  EXPECT_EQ(Against<CMPMODE::NE>(kNan), "1111111");
  EXPECT_EQ(Against<CMPMODE::NE>(kInf), "1111101");
  EXPECT_EQ(Against<CMPMODE::GE>(0.0F), "1011001");
  EXPECT_EQ(Against<CMPMODE::GT>(kMax), "1011001");
  EXPECT_EQ(Against<CMPMODE::LE>(-kMax), "1111010");
  EXPECT_EQ(Against<CMPMODE::LT>(-kInf), "1111010");

  auto x = From<half>(Shorts(7, kMinus));
  auto y = From<half>(
      Shorts{kMinus | kHalfMax, kHalfMax, 0, kMinus, kHalfNan, kHalfInf, kMinus | kHalfInf});
  Reg::MaskReg result = Reg::CreateMask<half>();
  Reg::Compare<half, CMPMODE::LE>(result, x, y, result);
  EXPECT_EQ(Show<uint16_t>(7, result), "0111010");
}

// Reg矢量计算/比较与选择/Compares.md: lanes that the mask leaves out are 0. Select.md: 1 takes
// src0.
TEST_F(Api, ComparesAndSelect) {
  uint32_t count = 3;
  Reg::MaskReg first_three = Reg::UpdateMask<uint32_t>(count);
  auto values = From<uint32_t>(Words{1, 0x80000000, 7, 9});
  auto others = From<uint32_t>(Words{10, 20, 30, 40});
  Reg::MaskReg large;
  Reg::Compares<uint32_t, CMPMODE::GE>(large, values, 7U, first_three);
  Reg::Select(values, values, others, large);
  EXPECT_EQ(First<uint32_t>(4, values), (Words{10, 0x80000000, 7, 40}));
}

// Reg矢量计算/寄存器数据类型/MaskReg.md.
TEST_F(Api, MasksCountDownAndHaveOneBitForEachLane) {
  uint32_t count = 130;
  Reg::MaskReg mask = Reg::UpdateMask<half>(count);
  EXPECT_EQ(count, 2U);
  EXPECT_EQ(Show<uint16_t>(128, mask), std::string(128, '1'));
  mask = Reg::UpdateMask<half>(count);
  EXPECT_EQ(count, 0U);
  EXPECT_EQ(Show<uint16_t>(4, mask), "1100");
  EXPECT_EQ(Show<uint32_t>(2, mask), "10");
  mask = Reg::CreateMask<float>();
  EXPECT_EQ(Show<uint16_t>(4, mask), "1010");
  mask = Reg::CreateMask<float, Reg::MaskPattern::ALLF>();
  EXPECT_EQ(Show<uint32_t>(64, mask), std::string(64, '0'));
}

// Reg矢量计算/逻辑计算/And.md, Or.md, Xor.md and ShiftRights.md.
TEST_F(Api, LogicZeroesMaskedLanes) {
  uint32_t count = 1;
  Reg::MaskReg first = Reg::UpdateMask<uint16_t>(count);
  auto a = From<uint16_t>(Shorts{0x800C, 0x800C});
  auto b = From<uint16_t>(Shorts{0x000A, 0x000A});
  Reg::RegTensor<uint16_t> result;
  Reg::And(result, a, b, first);
  EXPECT_EQ(First<uint16_t>(2, result), (Shorts{8, 0}));
  Reg::Or(result, a, b, first);
  EXPECT_EQ(First<uint16_t>(2, result), (Shorts{0x800E, 0}));
  Reg::Xor(result, a, b, first);
  EXPECT_EQ(First<uint16_t>(2, result), (Shorts{0x8006, 0}));
  Reg::ShiftRights(result, a, int16_t{2}, first);
  EXPECT_EQ(First<uint16_t>(2, result), (Shorts{0x2003, 0}));
  auto negative = From<int16_t>(Shorts{0x800C});
  Reg::ShiftRights(negative, negative, int16_t{2}, first);
  EXPECT_EQ(First<uint16_t>(1, negative), Shorts{0xE003});
}

// Reg矢量计算/数据填充/Duplicate.md; 索引操作/Arange.md: past the maximum it turns negative.
TEST_F(Api, DuplicateAndArange) {
  Reg::RegTensor<int16_t> lanes;
  Reg::Duplicate(lanes, 9);
  EXPECT_EQ(First<uint16_t>(128, lanes), Shorts(128, 9));
  Reg::Arange(lanes, 0);
  EXPECT_EQ(First<uint16_t>(128, lanes), Counting<uint16_t>(128));
  Reg::Arange(lanes, 32767);
  EXPECT_EQ(First<int16_t>(2, lanes), (std::vector<int16_t>{32767, -32768}));
}

constexpr Reg::CastTrait kWidenOdd{Reg::RegLayout::ONE, Reg::SatMode::UNKNOWN,
                                   Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::UNKNOWN};
constexpr Reg::CastTrait kNarrow{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT,
                                 Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::CAST_RINT};

// Boundary values, table 34; Reg矢量计算/类型转换/Cast.md for the layouts.
TEST_F(Api, CastInBothModes) {
  Reg::MaskReg all = Reg::CreateMask<half>();
  auto wide = From<float>(Floats{-kMax, kInf, 0, kNan});
  Reg::RegTensor<half> halves;
  Reg::RegTensor<bfloat16_t> brains;
  Reg::Cast<half, float, kNarrow>(halves, wide, all);
  Reg::Cast<bfloat16_t, float, kNarrow>(brains, wide, all);
  EXPECT_EQ(First<uint32_t>(3, halves), (Words{kMinus | kHalfInf, kHalfInf, 0}));
  EXPECT_EQ(First<uint32_t>(3, brains), (Words{0xFF80, 0x7F80, 0}));
  AscendC::SetCtrlSpr<48, 48>(0);
  Reg::Cast<half, float, kNarrow>(halves, wide, all);
  Reg::Cast<bfloat16_t, float, kNarrow>(brains, wide, all);
  EXPECT_EQ(First<uint32_t>(4, halves), (Words{kMinus | kHalfMax, kHalfMax, 0, 0}));
  EXPECT_EQ(First<uint32_t>(4, brains), (Words{0xFF7F, 0x7F7F, 0, 0}));
  halves = From<half>(Shorts{1, kHalfMax, 1, kMinus | kHalfInf});
  Reg::Cast<float, half, kWidenOdd>(wide, halves, all);
  EXPECT_EQ(First<float>(2, wide), (Floats{65504, -kInf}));
}

// Reg矢量计算/Reg数据搬入/连续对齐搬入（LoadAlign）.md, table 3.
TEST_F(Api, LoadAlignDistributions) {
  std::iota(Ub<uint16_t>(), Ub<uint16_t>() + 256, 0);
  Reg::RegTensor<uint16_t> shorts;
  Reg::LoadAlign(shorts, Ub<uint16_t>());
  EXPECT_EQ(First<uint16_t>(128, shorts), Counting<uint16_t>(128));
  Reg::LoadAlign<uint16_t, Reg::LoadDist::DIST_UNPACK_B16>(shorts, Ub<uint16_t>());
  EXPECT_EQ(First<uint32_t>(64, shorts), Counting<uint32_t>(64));
  Reg::LoadAlign<uint16_t, Reg::LoadDist::DIST_BRC_B16>(shorts, Ub<uint16_t>() + 3);
  EXPECT_EQ(First<uint16_t>(128, shorts), Shorts(128, 3));
  Reg::RegTensor<uint32_t> words;
  Reg::LoadAlign<uint32_t, Reg::LoadDist::DIST_BRC_B32>(words, Ub<uint32_t>() + 1);
  EXPECT_EQ(First<uint32_t>(64, words), Words(64, 0x00030002));
}

// Reg矢量计算/Reg数据搬出/连续对齐搬出（StoreAlign）.md, table 3.
TEST_F(Api, StoreAlignIsMaskedAndPacks) {
  auto lanes = From<uint16_t>(Counting<uint16_t>(128));
  uint32_t count = 3;
  Reg::MaskReg mask = Reg::UpdateMask<uint16_t>(count);
  Reg::StoreAlign(Ub<uint16_t>(), lanes, mask);
  EXPECT_EQ(Shorts(Ub<uint16_t>(), Ub<uint16_t>() + 4), (Shorts{0, 1, 2, 0xEEEE}));
  mask = Reg::CreateMask<uint32_t>();
  Reg::StoreAlign<uint16_t, Reg::StoreDist::DIST_PACK_B32>(Ub<uint16_t>(), lanes, mask);
  EXPECT_EQ(Shorts(Ub<uint16_t>() + 62, Ub<uint16_t>() + 65), (Shorts{124, 126, 0xEEEE}));
}

// Reg矢量计算/Reg数据搬入/离散搬入（Gather）.md: indices count elements, and may repeat.
TEST_F(Api, Gather) {
  std::iota(Ub<int32_t>(), Ub<int32_t>() + 1024, 100);
  auto index = From<uint32_t>(Words{900, 0, 0, 7});
  Reg::MaskReg all = Reg::CreateMask<int32_t>();
  Reg::RegTensor<int32_t> values;
  Reg::Gather(values, Ub<int32_t>(32), index, all);
  EXPECT_EQ(First<uint32_t>(4, values), (Words{1008, 108, 108, 115}));
}

// GM与UB数据搬运/GMToUB非对齐数据搬运(DataCopyPad).md, examples 2 and 3.
TEST_F(Api, DataCopyPadLoadsWithGapsAndPadsWithTheFirstElement) {
  std::vector<uint8_t> bytes = Counting<uint8_t>(100);
  AscendC::DataCopyPad(Local<uint8_t>(), Global(bytes)[1], {2, 47, 1, 1, 0}, {});
  const auto at = [](std::initializer_list<int> places) {
    std::vector<int> values;
    for (const int place : places) {
      values.push_back(Ub<uint8_t>()[place]);
    }
    return values;
  };
  EXPECT_EQ(at({0, 46, 47, 63, 64, 95, 96, 142, 143, 160}),
            (std::vector<int>{1, 47, 1, 1, 0xEE, 0xEE, 49, 95, 49, 0xEE}));
  AscendC::DataCopyPad(Local<uint8_t>(), Global(bytes)[5], {2, 48, -48, 1, 0}, {});
  EXPECT_EQ(at({0, 47, 96, 143}), (std::vector<int>{5, 52, 5, 52}));
}

// GM与UB数据搬运/UBToGM非对齐数据搬运(DataCopyPad).md, figure 2.
TEST_F(Api, DataCopyPadStoresExactly) {
  std::iota(Ub<uint8_t>(), Ub<uint8_t>() + 200, 1);
  std::vector<uint8_t> bytes(96, 0);
  AscendC::DataCopyPad(Global(bytes), Local<uint8_t>(), {2, 47, 1, 1, 0});
  EXPECT_EQ((std::vector<int>{bytes[46], bytes[47], bytes[48], bytes[94], bytes[95]}),
            (std::vector<int>{47, 0, 97, 143, 0}));
}

// GM与UB数据搬运/GM与UB连续数据搬运(DataCopy).md; 数据结构/GlobalTensor/SetL2CacheHint.md.
TEST_F(Api, DataCopyRoundsDownToBlocks) {
  Shorts values = Counting<uint16_t>(40);
  auto global = Global(values);
  global.SetL2CacheHint(AscendC::CacheMode::CACHE_MODE_DISABLE);
  AscendC::DataCopy(Local<uint16_t>()[16], global[2], 31);
  EXPECT_EQ(Shorts(Ub<uint16_t>() + 31, Ub<uint16_t>() + 33), (Shorts{17, 0xEEEE}));
  AscendC::DataCopy(global, Local<uint16_t>(32), 31);
  EXPECT_EQ(Shorts(values.begin() + 15, values.begin() + 17), (Shorts{17, 16}));
}

// GM与UB数据搬运/GMToUB多维数据搬运NDDMA(DataCopy).md, scenarios 3 and 4.
TEST_F(Api, NdDmaTransposesAndBroadcasts) {
  Words values = Counting<uint32_t>(1024);
  AscendC::NdDmaDci();
  AscendC::DataCopy(Local<uint32_t>(), Global(values),
                    AscendC::NdDmaParams<uint32_t, 2>{{{1, 64}, {16, 1}, {64, 16}}, 0});
  EXPECT_EQ((Words{Ub<uint32_t>()[1], Ub<uint32_t>()[16], Ub<uint32_t>()[1023]}),
            (Words{64, 1, 1023}));
  AscendC::DataCopy(Local<uint32_t>(), Global(values),
                    AscendC::NdDmaParams<uint32_t, 2>{{{1, 0}, {1, 16}, {16, 3}}, 0});
  EXPECT_EQ(Words(Ub<uint32_t>() + 32, Ub<uint32_t>() + 48), Counting<uint32_t>(16));
}

void Remember(uint32_t* place, uint32_t value) { *place = value; }

// 工具接口/系统初始化/InitSocState.md: all but bit 48. 系统资源与变量/GetBlockIdx.md,
// GetBlockNum.md and GetVecLen.md; Reg矢量计算/VF调用/asc_vf_call.md.
TEST_F(Api, SystemCalls) {
  AscendC::InitSocState();
  EXPECT_EQ((AscendC::GetCtrlSpr<48, 48>()), 1);
  EXPECT_EQ(AscendC::GetVecLen(), 256U);
  Words seen(3);
  sim::RunCores({3, 0,
                 [&] {
                   asc_vf_call<Remember>(&seen[AscendC::GetBlockIdx()],
                                         static_cast<uint32_t>(AscendC::GetBlockNum()));
                 }},
                0, 3);
  EXPECT_EQ(seen, Words(3, 3));
}

}  // namespace
