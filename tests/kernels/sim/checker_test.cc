// Rules that the real kernels cannot be made to break, and the synchronisation calls against their
// pages under SIMD-API/基础API in asc-devkit. integration/kernels covers the other rules.
#define SAMEBITS_SIM_OBSERVED
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "kernel_operator.h"
#include "kernels/sim/checker/checked_run.h"

namespace {

using AscendC::HardEvent;
using AscendC::Mutex;
namespace Reg = AscendC::Reg;
namespace sim = samebits::sim;

class Checked : public testing::Test {
 protected:
  // "clean", or the rule that the kernel breaks.
  std::string Verdict(const std::function<void()>& body, uint32_t cores = 1,
                      bool in_place = false) {
    std::vector<float>& output = in_place ? input_ : output_;
    x_.SetGlobalBuffer(input_.data(), 64);
    z_.SetGlobalBuffer(output.data(), 64);
    const auto kernel = [&] {
      AscendC::InitSocState();
      body();
      AscendC::PipeBarrier<PIPE_ALL>();
    };
    try {
      sim::RunChecked({cores, 4096, kernel}, {{reinterpret_cast<uint8_t*>(input_.data()), 256}},
                      {reinterpret_cast<uint8_t*>(output.data()), 256}, sim::kFloat32);
    } catch (const std::runtime_error& violation) {
      message_ = violation.what();
      return message_.substr(13, message_.find(" on core") - 13);
    }
    return "clean";
  }

  static AscendC::LocalTensor<float> Local(uint32_t number = 0) {
    return {AscendC::TPosition::VECCALC, number * 256, 64};
  }
  static float* Ub(uint32_t number = 0) {
    return reinterpret_cast<float*>(Local(number).GetPhyAddr());
  }
  void Load() const { AscendC::DataCopy(Local(), x_, 64); }
  void Store(uint32_t number = 0) const { AscendC::DataCopy(z_, Local(number), 64); }

  // From buffer 0 to buffer 1, with everything else in order.
  template <auto kFunction>
  std::string VerdictOnVectorFunction() {
    return Verdict([&] {
      Load();
      AscendC::PipeBarrier<PIPE_ALL>();
      asc_vf_call<kFunction>(Ub(1), Ub(0));
      AscendC::PipeBarrier<PIPE_ALL>();
      Store(1);
    });
  }

  std::vector<float> input_ = std::vector<float>(64, 1e-40F);
  std::vector<float> output_ = std::vector<float>(64);
  AscendC::GlobalTensor<float> x_;
  AscendC::GlobalTensor<float> z_;
  std::string message_;
};

TEST_F(Checked, NamesTheRuleTheCoreAndTheLine) {
  const int line = __LINE__ + 3;
  const auto kernel = [&] {
    if (AscendC::GetBlockIdx() == 2) {
      Mutex::Unlock<PIPE_V>(0);
    }
  };
  EXPECT_EQ(Verdict(kernel, 3), "unpaired-sync");
  EXPECT_NE(message_.find("on core 2 at kernels/sim/checker_test.cc:" + std::to_string(line) + ":"),
            std::string::npos)
      << message_;
}

// 同步控制/核内同步/SetFlag-WaitFlag(ISASI).md
TEST_F(Checked, Flags) {
  const auto copy = [&](int sets, int32_t set_id, int waits, int32_t wait_id) {
    return Verdict([&] {
      Load();
      for (int i = 0; i < sets; ++i) {
        AscendC::SetFlag<HardEvent::MTE2_MTE3>(set_id);
      }
      for (int i = 0; i < waits; ++i) {
        AscendC::WaitFlag<HardEvent::MTE2_MTE3>(wait_id);
      }
      Store();
    });
  };
  EXPECT_EQ(copy(1, 5, 1, 5), "clean");
  EXPECT_EQ(copy(1, 0, 0, 0), "pipe-race");
  EXPECT_EQ(copy(1, 0, 1, 1), "hang");
  EXPECT_EQ(copy(1, 0, 2, 0), "hang");
  EXPECT_EQ(copy(2, 0, 2, 0), "unpaired-sync");
  EXPECT_EQ(copy(1, 6, 1, 6), "parameter-range");
  EXPECT_EQ(Verdict([] { AscendC::SetFlag<HardEvent::V_MTE2>(EVENT_ID0); }), "leftover-sync");
}

TEST_F(Checked, AFlagCoversOnlyWhatCameBeforeIt) {
  const auto kernel = [&] {
    AscendC::SetFlag<HardEvent::MTE2_MTE3>(0);
    Load();
    AscendC::WaitFlag<HardEvent::MTE2_MTE3>(0);
    Store();
  };
  EXPECT_EQ(Verdict(kernel), "pipe-race");
}

// 同步控制/核内同步/Mutex(ISASI)/Lock.md and PipeBarrier(ISASI).md
TEST_F(Checked, APipeWaitsForItselfOnlyAtABarrier) {
  const auto load_twice = [&](bool barrier) {
    return Verdict([&] {
      for (int i = 0; i < 2; ++i) {
        Mutex::Lock<PIPE_MTE2>(27);
        Load();
        Mutex::Unlock<PIPE_MTE2>(27);
        if (barrier) {
          AscendC::PipeBarrier<PIPE_MTE2>();
        }
      }
      Mutex::Lock<PIPE_MTE3>(27);
      Store();
      Mutex::Unlock<PIPE_MTE3>(27);
    });
  };
  EXPECT_EQ(load_twice(true), "clean");
  EXPECT_EQ(load_twice(false), "pipe-race");
  EXPECT_EQ(Verdict([] { Mutex::Lock<PIPE_V>(3); }), "leftover-sync");
}

// Memory矢量计算/数据搬运/GM与UB数据搬运: the two DataCopyPad pages, and the one on NDDMA.
TEST_F(Checked, TransferParameters) {
  const auto load = [&](AscendC::DataCopyExtParams blocks) {
    return Verdict([&] { AscendC::DataCopyPad(Local(), x_, blocks, {}); });
  };
  EXPECT_EQ(load({4096, 4, 0, 0, 0}), "parameter-range");
  EXPECT_EQ(load({1, 1 << 21, 0, 0, 0}), "parameter-range");
  EXPECT_EQ(load({1, 6, 0, 0, 0}), "parameter-range");
  EXPECT_EQ(load({2, 4, -8, 0, 0}), "parameter-range");
  EXPECT_EQ(load({1, 4, 0, 65536, 0}), "parameter-range");
  EXPECT_EQ(load({9, 4, -4, 0, 0}), "out-of-bounds");  // 36 bytes of data, but nine blocks
  EXPECT_EQ(Verdict([&] { AscendC::DataCopyPad(z_, Local(), {2, 4, 0, -4, 0}); }),
            "parameter-range");
  EXPECT_EQ(Verdict([&] {
              AscendC::DataCopy(Local(), x_, AscendC::NdDmaParams<float, 1>{{{0}, {1}, {64}}, 0});
            }),
            "core-state");
  EXPECT_EQ(Verdict([] { Local(16); }), "out-of-bounds");
}

TEST_F(Checked, CoresRaceOnAnInputThatIsAlsoTheOutput) {
  const auto swap_halves = [&] {
    const int64_t core = AscendC::GetBlockIdx();
    AscendC::DataCopy(Local(), x_[32 * core], 32);
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::DataCopy(z_[32 - 32 * core], Local(), 32);
  };
  EXPECT_EQ(Verdict(swap_halves, 2), "clean");
  EXPECT_EQ(Verdict(swap_halves, 2, true), "core-race");
}

template <bool kBarrier>
void StoreThenLoad(float* z, float* x) {
  Reg::MaskReg all = Reg::CreateMask<float>();
  Reg::RegTensor<float> value;
  Reg::LoadAlign(value, x);
  Reg::StoreAlign(x, value, all);  // ordered, because it is the register that was loaded
  if constexpr (kBarrier) {
    Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
  }
  Reg::LoadAlign(value, x);
  Reg::StoreAlign(z, value, all);
}

// Reg矢量计算/同步控制/LocalMemBar.md, and simd_vf_constraints in cann-samples.
TEST_F(Checked, LocalMemBar) {
  EXPECT_EQ(VerdictOnVectorFunction<StoreThenLoad<true>>(), "clean");
  EXPECT_EQ(VerdictOnVectorFunction<StoreThenLoad<false>>(), "pipe-race");
}

template <bool kBarrier>
void Copy(float* to, float* from) {
  Reg::MaskReg all = Reg::CreateMask<float>();
  Reg::RegTensor<float> value;
  Reg::LoadAlign(value, from);
  Reg::StoreAlign(to, value, all);
  if constexpr (kBarrier) {
    Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
  }
}

// PipeBarrierImpl in kernel_reg.h emits nothing for the vector pipe.
TEST_F(Checked, APipeBarrierDoesNotOrderVectorFunctions) {
  const auto copy_twice = [&](auto with_memory_barrier) {
    return Verdict([&] {
      Load();
      AscendC::PipeBarrier<PIPE_ALL>();
      asc_vf_call<Copy<decltype(with_memory_barrier)::value>>(Ub(1), Ub(0));
      AscendC::PipeBarrier<PIPE_V>();
      asc_vf_call<Copy<false>>(Ub(2), Ub(1));
      AscendC::PipeBarrier<PIPE_ALL>();
      Store(2);
    });
  };
  EXPECT_EQ(copy_twice(std::true_type{}), "clean");
  EXPECT_EQ(copy_twice(std::false_type{}), "pipe-race");
}

constexpr Reg::CastTrait kNarrow{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT,
                                 Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::CAST_RINT};

enum class Reliance : uint8_t { kNone, kNanPayload, kCast, kLastBit, kFreshRegister };

template <Reliance kReliance>
void Relies(float* z, float* x) {
  Reg::MaskReg all = Reg::CreateMask<float>();
  Reg::RegTensor<float> value;
  Reg::RegTensor<float> other;
  Reg::LoadAlign(value, x);
  if constexpr (kReliance == Reliance::kCast) {
    Reg::Cast<bfloat16_t, float, kNarrow>((Reg::RegTensor<bfloat16_t>&)value, value, all);
  } else if constexpr (kReliance == Reliance::kLastBit) {
    Reg::Exp(value, value, all);
  } else if constexpr (kReliance == Reliance::kFreshRegister) {
    Reg::Add(value, value, other, all);
  } else {
    Reg::Muls(value, value, NAN, all);
  }
  if constexpr (kReliance == Reliance::kNanPayload) {
    auto& bits = (Reg::RegTensor<uint32_t>&)value;
    Reg::ShiftRights(bits, bits, int16_t{8}, all);
  }
  Reg::StoreAlign(z, value, all);
}

TEST_F(Checked, RunsBothWays) {
  EXPECT_EQ(VerdictOnVectorFunction<Relies<Reliance::kNone>>(), "clean");
  EXPECT_EQ(VerdictOnVectorFunction<Relies<Reliance::kFreshRegister>>(), "uninitialized");
  EXPECT_EQ(VerdictOnVectorFunction<Relies<Reliance::kNanPayload>>(), "undocumented");
  EXPECT_NE(message_.find("payload of a NaN"), std::string::npos) << message_;
  EXPECT_EQ(VerdictOnVectorFunction<Relies<Reliance::kCast>>(), "undocumented");
  EXPECT_NE(message_.find("subnormal inputs"), std::string::npos) << message_;
  EXPECT_EQ(VerdictOnVectorFunction<Relies<Reliance::kLastBit>>(), "undocumented");
  EXPECT_NE(message_.find("last bit"), std::string::npos) << message_;
}

// Stores 1 / 1, but only where Div made it less or more than that.
template <AscendC::CMPMODE kMode>
void ShowsOneWayOfBeingOff(float* z, float* /*x*/) {
  Reg::MaskReg all = Reg::CreateMask<float>();
  Reg::MaskReg is_off;
  Reg::RegTensor<float> one;
  Reg::RegTensor<float> quotient;
  Reg::Duplicate(one, 1.0F);
  static constexpr Reg::DivSpecificMode kFlushing{Reg::MaskMergeMode::ZEROING, false,
                                                  AscendC::DivAlgo::PRECISION_1ULP_FTZ_TRUE};
  Reg::Div<float, &kFlushing>(quotient, one, one, all);
  Reg::Compare<float, kMode>(is_off, quotient, one, all);
  Reg::Select(quotient, quotient, one, is_off);
  Reg::StoreAlign(z, quotient, all);
}

TEST_F(Checked, TriesTheLastBitLowAndHigh) {
  EXPECT_EQ(VerdictOnVectorFunction<ShowsOneWayOfBeingOff<AscendC::CMPMODE::LT>>(), "undocumented");
  EXPECT_EQ(VerdictOnVectorFunction<ShowsOneWayOfBeingOff<AscendC::CMPMODE::GT>>(), "undocumented");
  EXPECT_EQ(VerdictOnVectorFunction<ShowsOneWayOfBeingOff<AscendC::CMPMODE::EQ>>(), "clean");
}

template <uint32_t kKept>
void KeepsBitsOfAFreshRegister(float* z, float* /*x*/) {
  Reg::MaskReg all = Reg::CreateMask<uint32_t>();
  Reg::RegTensor<uint32_t> fresh;
  Reg::RegTensor<uint32_t> kept;
  Reg::Duplicate(kept, kKept);
  Reg::ShiftLefts(fresh, fresh, int16_t{31}, all);
  Reg::And(fresh, fresh, kept, all);
  Reg::StoreAlign(z, (Reg::RegTensor<float>&)fresh, all);
}

TEST_F(Checked, FollowsUndefinedDataBitByBit) {
  EXPECT_EQ(VerdictOnVectorFunction<KeepsBitsOfAFreshRegister<0x7FFFFFFF>>(), "clean");
  EXPECT_EQ(VerdictOnVectorFunction<KeepsBitsOfAFreshRegister<0x80000000>>(), "uninitialized");
}

TEST_F(Checked, PaddingIsNotData) {
  const auto kernel = [&] {
    AscendC::DataCopyPad(Local(), x_, {1, 252, 0, 0, 0}, {});
    AscendC::PipeBarrier<PIPE_ALL>();
    Store();
  };
  EXPECT_EQ(Verdict(kernel), "uninitialized");
  EXPECT_NE(message_.find("byte 252"), std::string::npos) << message_;
}

TEST_F(Checked, RegistersExistOnlyInVectorFunctions) {
  EXPECT_EQ(Verdict([] { Reg::CreateMask<float>(); }), "core-state");
}

}  // namespace
