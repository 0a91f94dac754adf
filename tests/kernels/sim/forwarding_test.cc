// The fast builds leave some transfers out. Nothing that a kernel can see may change for it.
#include "kernels/sim/forwarding.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernel_operator.h"
#include "tests/kernels/calls.h"

namespace samebits {
namespace {

constexpr uint32_t kLanes = 64;
const uint32_t* read_from = nullptr;

__simd_vf__ inline void Double(__ubuf__ uint32_t* to, __ubuf__ uint32_t* from) {
  AscendC::Reg::MaskReg all = AscendC::Reg::CreateMask<uint32_t>();
  AscendC::Reg::RegTensor<uint32_t> value;
  AscendC::Reg::LoadAlign(value, from);
  AscendC::Reg::Add(value, value, value, all);
  AscendC::Reg::StoreAlign(to, value, all);
  read_from = from;
}

// Doubles `count` elements at each of the offsets, through one pair of buffers.
std::vector<uint32_t> Doubled(std::vector<uint32_t>& x, uint32_t count,
                              const std::vector<uint32_t>& offsets, bool inputs_stay = false) {
  std::vector<uint32_t> z(x.size());
  const auto kernel = [&] {
    const sim::ScopedForwarding forwarding(inputs_stay);
    AscendC::GlobalTensor<uint32_t> input;
    AscendC::GlobalTensor<uint32_t> output;
    input.SetGlobalBuffer(x.data(), x.size());
    output.SetGlobalBuffer(z.data());
    const AscendC::LocalTensor<uint32_t> a(AscendC::TPosition::VECCALC, 0, kLanes);
    const AscendC::LocalTensor<uint32_t> b(AscendC::TPosition::VECCALC, 4 * kLanes, kLanes);
    for (const uint32_t offset : offsets) {
      AscendC::DataCopy(a, input[offset], offset == 0 ? kLanes : count);
      asc_vf_call<Double>(reinterpret_cast<uint32_t*>(b.GetPhyAddr()),
                          reinterpret_cast<uint32_t*>(a.GetPhyAddr()));
      AscendC::DataCopy(output[offset], b, offset == 0 ? kLanes : count);
    }
  };
  sim::RunCores({1, 1024, kernel}, 0, 1);
  return z;
}

TEST(Forwarding, SkipsOnlyTransfersThatCoverTheirBuffer) {
  std::vector<uint32_t> x(3 * kLanes);
  std::iota(x.begin(), x.end(), 1);
  for (const uint32_t count : {kLanes, 8U}) {
    std::vector<uint32_t> expected(x.size());
    std::transform(x.data(), x.data() + kLanes + count, expected.data(),
                   [](auto v) { return 2 * v; });
    EXPECT_EQ(Doubled(x, count, {0, kLanes}), expected);
    EXPECT_EQ(read_from == &x[kLanes], count == kLanes);
  }
}

TEST(Forwarding, ReadsOnPastAShortLoadOnlyInsideTheTensor) {
  for (const uint32_t size : {2 * kLanes, 2 * kLanes - 1}) {
    std::vector<uint32_t> x(size, 1);
    std::vector<uint32_t> expected(size);
    std::fill_n(&expected[kLanes], 8, 2);
    EXPECT_EQ(Doubled(x, 8, {kLanes}, true), expected);
    EXPECT_EQ(read_from == &x[kLanes], size == 2 * kLanes);
  }
}

// A tensor that begins or ends at a page which cannot be touched.
class Fenced {
 public:
  Fenced(size_t bytes, bool at_end)
      : page_(sysconf(_SC_PAGESIZE)),
        size_((bytes / page_ + 3) * page_),
        memory_(static_cast<uint8_t*>(
            mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        data_(at_end ? memory_ + size_ - page_ - bytes : memory_ + page_) {
    Allow(PROT_READ | PROT_WRITE);
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(memory_, size_); }

  void Allow(int access) { mprotect(memory_ + page_, size_ - 2 * page_, access); }
  uint8_t* data() { return data_; }

 private:
  size_t page_;
  size_t size_;
  uint8_t* memory_;
  uint8_t* data_;
};

void ExpectCheckedBitsBetweenFences(SamebitsCall call, const Shape (&shapes)[2], bool at_end) {
  SCOPED_TRACE(Describe(call) + ToString(shapes[0]) + ToString(shapes[1]));
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  TestTensor x(shapes[0], call.dtype);
  TestTensor y(shapes[1], call.dtype);
  TestTensor z(OutputShape(ShapeRule::kBroadcast, shapes[0], shapes[1]), call.dtype);
  x.Randomize(random);
  y.Randomize(random);
  call = With(call, x, y, z);
  ASSERT_EQ(samebits_run(&call, nullptr), SAMEBITS_OK);
  const std::vector<uint32_t> expected = z.Bits();

  const size_t width = kDTypeBytes[call.dtype];
  Fenced fenced[] = {
      {x.size() * width, at_end}, {y.size() * width, at_end}, {z.size() * width, at_end}};
  for (const int i : {0, 1}) {
    TestTensor& input = i == 0 ? x : y;
    std::copy_n(input.data(), input.size() * width, fenced[i].data());
    fenced[i].Allow(PROT_READ);
    call.inputs[i].data = fenced[i].data();
  }
  call.output = fenced[2].data();
  call.backend = SAMEBITS_SIM;
  ASSERT_EQ(samebits_run(&call, nullptr), SAMEBITS_OK);
  std::copy_n(fenced[2].data(), z.size() * width, z.data());
  EXPECT_EQ(z.Bits(), expected);
}

TEST(Forwarding, TouchesNoByteOutsideATensorAndWritesNoInput) {
  const Shape pairs[][2] = {
      {{4096}, {4096}},          {{4097}, {4097}},       {{4096}, {}},
      {{16, 256}, {256}},        {{128, 128}, {128, 1}}, {{2048, 4}, {2048, 1}},
      {{64, 1, 64}, {1, 2, 64}}, {{1024, 1}, {4}},       {{999, 33}, {999, 1}},
      {{3001, 5}, {5}}};
  for (SamebitsCall call : EveryKernel(SAMEBITS_SIM_CHECKED)) {
    call.chip = {253952, 0, 1};
    for (const auto& pair : pairs) {
      if (call.semantics == SAMEBITS_CANN && (Broadcasts(call) || pair[0].size() == 1)) {
        ExpectCheckedBitsBetweenFences(call, pair, false);
        ExpectCheckedBitsBetweenFences(call, pair, true);
      }
    }
  }
}

}  // namespace
}  // namespace samebits
