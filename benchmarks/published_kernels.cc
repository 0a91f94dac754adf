// The kernels whose timings the vendor has published, written anew from their descriptions in
// its examples, for calibrating the timing model. They are only ever modelled.
#define SAMEBITS_SIM_OBSERVED
#include <algorithm>
#include <cstdint>

#include "kernel_operator.h"
#include "kernels/runtime/samebits.h"
#include "kernels/sim/timing/model.h"

namespace samebits::published {
namespace {

using AscendC::HardEvent;
namespace Reg = AscendC::Reg;

constexpr uint64_t kSquare = uint64_t{8192} * 8192;

template <typename T>
AscendC::GlobalTensor<T> Tensor(uint32_t number, bool bypass_l2 = false) {
  AscendC::GlobalTensor<T> tensor;
  tensor.SetGlobalBuffer(reinterpret_cast<T*>(sim::ImaginaryTensor(number)));
  tensor.SetL2CacheHint(bypass_l2 ? AscendC::CacheMode::CACHE_MODE_DISABLE
                                  : AscendC::CacheMode::CACHE_MODE_NORMAL);
  return tensor;
}

template <typename T>
AscendC::LocalTensor<T> Buffer(uint32_t number, uint32_t elements) {
  return {AscendC::TPosition::VECCALC, static_cast<uint32_t>(number * elements * sizeof(T)),
          elements};
}

template <typename T>
T* Address(const AscendC::LocalTensor<T>& tensor) {
  return reinterpret_cast<T*>(tensor.GetPhyAddr());
}

template <HardEvent kEvent>
void SetAndWait(int32_t id) {
  AscendC::SetFlag<kEvent>(id);
  AscendC::WaitFlag<kEvent>(id);
}

// The examples' common loop over a core's share, with `slots` sets of buffers.
template <typename Load, typename Compute, typename Store>
void Pipeline(uint64_t elements, uint32_t tile, int32_t slots, Load load, Compute compute,
              Store store) {
  const uint64_t share = elements / AscendC::GetBlockNum();
  for (int32_t slot = 0; slot < slots; ++slot) {
    AscendC::SetFlag<HardEvent::V_MTE2>(slot);
    AscendC::SetFlag<HardEvent::MTE3_V>(slot);
  }
  for (uint64_t done = 0; done < share; done += tile) {
    const auto slot = static_cast<int32_t>(done / tile % slots);
    const auto count = static_cast<uint32_t>(std::min<uint64_t>(tile, share - done));
    const uint64_t offset = AscendC::GetBlockIdx() * share + done;
    AscendC::WaitFlag<HardEvent::V_MTE2>(slot);
    load(slot, offset, count);
    SetAndWait<HardEvent::MTE2_V>(slot);
    AscendC::WaitFlag<HardEvent::MTE3_V>(slot);
    compute(slot, count);
    AscendC::SetFlag<HardEvent::V_MTE2>(slot);
    SetAndWait<HardEvent::V_MTE3>(slot);
    store(slot, offset, count);
    AscendC::SetFlag<HardEvent::MTE3_V>(slot);
  }
}

enum class Pass : uint8_t { kAdd, kMul, kMuls, kAdds, kExp, kDiv };

template <Pass kPass, typename T>
__simd_callee__ inline void Apply(Reg::RegTensor<T>& z, Reg::RegTensor<T>& a, Reg::RegTensor<T>& b,
                                  Reg::MaskReg& mask) {
  if constexpr (kPass == Pass::kAdd) {
    Reg::Add(z, a, b, mask);
  } else if constexpr (kPass == Pass::kMul) {
    Reg::Mul(z, a, b, mask);
  } else if constexpr (kPass == Pass::kMuls) {
    Reg::Muls(z, a, 0.5F, mask);  // The model sees no data, so no constant matters.
  } else if constexpr (kPass == Pass::kAdds) {
    Reg::Adds(z, a, 1.0F, mask);
  } else if constexpr (kPass == Pass::kExp) {
    Reg::Exp(z, a, mask);
  } else {
    static constexpr Reg::DivSpecificMode kFlushing{Reg::MaskMergeMode::ZEROING, false,
                                                    AscendC::DivAlgo::PRECISION_1ULP_FTZ_TRUE};
    Reg::Div<T, &kFlushing>(z, a, b, mask);
  }
}

// One trip through the unified buffer, with all of kPasses done in registers.
template <typename T, bool kTwoInputs, Pass... kPasses>
__simd_vf__ inline void Trip(__ubuf__ T* z, __ubuf__ T* x, __ubuf__ T* y, uint32_t count) {
  constexpr uint32_t kLanes = AscendC::GetVecLen() / sizeof(T);
  const auto registers = static_cast<uint16_t>((count + kLanes - 1) / kLanes);
  Reg::RegTensor<T> a;
  Reg::RegTensor<T> b;
  for (uint16_t i = 0; i < registers; ++i) {
    Reg::MaskReg mask = Reg::UpdateMask<T>(count);
    Reg::LoadAlign(a, x + i * kLanes);
    if constexpr (kTwoInputs) {
      Reg::LoadAlign(b, y + i * kLanes);
    }
    (Apply<kPasses>(a, a, b, mask), ...);
    Reg::StoreAlign(z + i * kLanes, a, mask);
  }
}

template <Pass... kPasses>
struct Formula {
  static void InRegisters(float* y, float* x, uint32_t count) {
    asc_vf_call<Trip<float, false, kPasses...>>(y, x, x, count);
  }
  static void ThroughBuffer(float* y, float* x, uint32_t count) {
    ((asc_vf_call<Trip<
          float, kPasses == Pass::kAdd || kPasses == Pass::kMul || kPasses == Pass::kDiv, kPasses>>(
          y, y, x, count),
      AscendC::PipeBarrier<PIPE_V>()),
     ...);
  }
};
// x / (1 + exp(b * (x + a * x^3)))
using GeluFormula = Formula<Pass::kMul, Pass::kMul, Pass::kMuls, Pass::kAdd, Pass::kMuls,
                            Pass::kExp, Pass::kAdds, Pass::kDiv>;

void Add(uint32_t tile, int32_t slots, bool bypass_l2) {
  const auto buffer = [&](int32_t slot, uint32_t tensor) {
    return Buffer<half>(3 * slot + tensor, tile);
  };
  Pipeline(
      kSquare, tile, slots,
      [&](int32_t slot, uint64_t offset, uint32_t count) {
        AscendC::DataCopy(buffer(slot, 0), Tensor<half>(0, bypass_l2)[offset], count);
        AscendC::DataCopy(buffer(slot, 1), Tensor<half>(1, bypass_l2)[offset], count);
      },
      [&](int32_t slot, uint32_t count) {
        asc_vf_call<Trip<half, true, Pass::kAdd>>(
            Address(buffer(slot, 2)), Address(buffer(slot, 0)), Address(buffer(slot, 1)), count);
      },
      [&](int32_t slot, uint64_t offset, uint32_t count) {
        AscendC::DataCopy(Tensor<half>(2)[offset], buffer(slot, 2), count);
      });
}

// The vendor's tile is two rows of 16 KiB; one block of both takes the model as long.
void Gelu(uint64_t elements, bool in_registers) {
  constexpr uint32_t kTile = 8192;
  const auto buffer = [&](int32_t slot, uint32_t tensor) {
    return Buffer<float>(2 * slot + tensor, kTile);
  };
  Pipeline(
      elements, kTile, 2,
      [&](int32_t slot, uint64_t offset, uint32_t count) {
        AscendC::DataCopy(buffer(slot, 0), Tensor<float>(0)[offset], count);
      },
      [&](int32_t slot, uint32_t count) {
        (in_registers ? GeluFormula::InRegisters : GeluFormula::ThroughBuffer)(
            Address(buffer(slot, 1)), Address(buffer(slot, 0)), count);
      },
      [&](int32_t slot, uint64_t offset, uint32_t count) {
        AscendC::DataCopy(Tensor<float>(1)[offset], buffer(slot, 1), count);
      });
}

// Its transfers alone: it divides int64, which the model has no cost for.
void Trait(bool loads, bool stores) {
  constexpr uint32_t kWords = 20480;
  for (uint32_t input = 0; loads && input < 2; ++input) {
    AscendC::DataCopy(Buffer<float>(input, kWords), Tensor<float>(input), kWords);
  }
  SetAndWait<HardEvent::MTE2_MTE3>(0);
  if (stores) {
    AscendC::DataCopy(Tensor<float>(2), Buffer<float>(2, kWords), kWords);
  }
}

}  // namespace

// Mirrored by published.py.
struct ReadOptions {
  uint32_t rows;
  uint32_t columns;
  uint32_t tile_rows;
  uint32_t tile_columns;
  uint32_t parts;  // ranges of columns, each read `repeats` times before the next
  uint32_t repeats;
  uint32_t all_cores_read_all;  // with L2 bypassed, as in the vendor's example
};

namespace {

void Read(const ReadOptions& read) {
  const bool shared = read.all_cores_read_all != 0;
  const uint64_t rows = shared ? read.rows : read.rows / AscendC::GetBlockNum();
  const uint64_t first_row = shared ? 0 : AscendC::GetBlockIdx() * rows;
  const uint32_t width = read.columns / read.parts;
  for (uint32_t pass = 0; pass < read.parts * read.repeats; ++pass) {
    for (uint64_t row = first_row; row < first_row + rows; row += read.tile_rows) {
      for (uint32_t column = 0; column < width; column += read.tile_columns) {
        const uint32_t count = std::min(read.tile_columns, width - column);
        const AscendC::DataCopyExtParams blocks(static_cast<uint16_t>(read.tile_rows), 2 * count,
                                                2 * (read.columns - count), 0, 0);
        AscendC::DataCopyPad(
            Buffer<half>(0, read.tile_rows * read.tile_columns),
            Tensor<half>(0, shared)[row * read.columns + pass / read.repeats * width + column],
            blocks, {});
      }
    }
  }
}

void Model(uint32_t cores, const std::function<void()>& kernel, sim::Prediction* prediction) {
  *prediction = sim::Predict({cores, uint64_t{256} << 10, kernel}, sim::k950PR);
}

}  // namespace

extern "C" {

SAMEBITS_API void model_add(uint32_t cores, uint32_t tile, int32_t slots, int32_t bypass_l2,
                            sim::Prediction* prediction) {
  Model(cores, [&] { Add(tile, slots, bypass_l2 != 0); }, prediction);
}

SAMEBITS_API void model_read(const ReadOptions* options, sim::Prediction* prediction) {
  Model(64, [&] { Read(*options); }, prediction);
}

SAMEBITS_API void model_gelu(uint32_t cores, uint32_t elements, int32_t in_registers,
                             sim::Prediction* prediction) {
  Model(cores, [&] { Gelu(elements, in_registers != 0); }, prediction);
}

SAMEBITS_API void model_trait(int32_t loads, int32_t stores, sim::Prediction* prediction) {
  Model(1, [&] { Trait(loads != 0, stores != 0); }, prediction);
}

SAMEBITS_API void model_empty(uint32_t cores, sim::Prediction* prediction) {
  Model(cores, [] {}, prediction);
}
}

}  // namespace samebits::published
