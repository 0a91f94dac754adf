// The vendor's design for the two ops, written anew as the baseline of the timing model: its tiles,
// its broadcast paths, double buffering, no cache hints. It follows the cann rules.
#define SAMEBITS_SIM_OBSERVED
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "kernel_operator.h"
#include "kernels/baseline/tiling.h"
#include "kernels/baseline/vector.h"
#include "kernels/runtime/errors.h"
#include "kernels/runtime/prediction.h"
#include "kernels/runtime/sim_backend.h"

namespace samebits::baseline {
namespace {

constexpr uint32_t kOutput = kInputs;

// One tensor's part of a tile. Axis 0 is innermost, and a stride of 0 broadcasts.
struct Part {
  uint64_t offset = 0;
  std::array<uint32_t, kTileAxes> sizes{1, 1, 1};
  std::array<uint64_t, kTileAxes> strides{};

  uint32_t Own(uint32_t axis) const { return strides[axis] == 0 ? 1 : sizes[axis]; }
  bool IsDense() const { return Own(0) * Own(1) * Own(2) == sizes[0] * sizes[1] * sizes[2]; }
};

Part PartOf(const Tiling& tiling, uint64_t tile, uint32_t tensor) {
  Part part;
  uint64_t stride = 1;
  uint64_t outer = tile / tiling.tiles_per_run;
  for (size_t axis = tiling.axes.size(), inner = 0; axis-- > 0; ++inner) {
    const uint64_t size = tiling.axes[axis].size;
    const uint64_t step = tensor == kOutput || tiling.axes[axis].present[tensor] ? stride : 0;
    stride *= step == 0 ? 1 : size;
    if (axis < tiling.split) {
      part.offset += outer % size * step;
      outer /= size;
      continue;
    }
    const uint64_t first = axis == tiling.split ? tile % tiling.tiles_per_run * tiling.steps : 0;
    part.offset += first * step;
    part.sizes[inner] =
        static_cast<uint32_t>(axis == tiling.split ? std::min(tiling.steps, size - first) : size);
    part.strides[inner] = step;
  }
  return part;
}

template <typename Op, typename T>
class Kernel {
 public:
  Kernel(const Job& job, const Tiling& tiling) : tiling_(tiling) {
    for (uint32_t tensor = 0; tensor <= kOutput; ++tensor) {
      global_[tensor].SetGlobalBuffer(
          reinterpret_cast<T*>(tensor == kOutput ? job.output : job.inputs[tensor]));
    }
  }

  void Run() {
    AscendC::InitSocState();
    AscendC::NdDmaDci();
    const int64_t callers_mode = AscendC::GetCtrlSpr<48, 48>();
    AscendC::SetCtrlSpr<48, 48>(1);
    const uint64_t first = AscendC::GetBlockIdx() * tiling_.tiles_per_core;
    for (uint64_t tile = first; tile < std::min(first + tiling_.tiles_per_core, tiling_.tiles);
         ++tile) {
      RunTile(tile);
    }
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::SetCtrlSpr<48, 48>(callers_mode);
  }

 private:
  void RunTile(uint64_t tile) {
    const Part parts[] = {PartOf(tiling_, tile, 0), PartOf(tiling_, tile, 1),
                          PartOf(tiling_, tile, kOutput)};
    const bool fresh[] = {Load(0, parts[0]), Load(1, parts[1])};
    slot_[kOutput] ^= 1;
    T* operands[kOutput + 1];
    for (uint32_t tensor = 0; tensor <= kOutput; ++tensor) {
      AscendC::Mutex::Lock<PIPE_V>(Mutex(tensor));
      operands[tensor] = Address(Local(tensor));
      if (tensor != kOutput && tiling_.path == Path::kExpandInBuffer && !held_[tensor].IsDense()) {
        operands[tensor] = Expanded(tensor, fresh[tensor]);
      }
    }
    const Part& output = parts[kOutput];
    const auto registers =
        static_cast<uint16_t>(CeilDiv(Pitch(output) * output.sizes[1] * output.sizes[2], 64));
    const bool one_axis = tiling_.path == Path::kOneAxis;
    if (one_axis && !tiling_.axes[0].present[0]) {
      asc_vf_call<FusedPasses<Op, T, true, false>>(operands[2], operands[0], operands[1],
                                                   registers);
    } else if (one_axis && !tiling_.axes[0].present[1]) {
      asc_vf_call<FusedPasses<Op, T, false, true>>(operands[2], operands[0], operands[1],
                                                   registers);
    } else {
      asc_vf_call<FusedPasses<Op, T, false, false>>(operands[2], operands[0], operands[1],
                                                    registers);
    }
    for (uint32_t tensor = 0; tensor <= kOutput; ++tensor) {
      AscendC::Mutex::Unlock<PIPE_V>(Mutex(tensor));
    }
    AscendC::Mutex::Lock<PIPE_MTE3>(Mutex(kOutput));
    AscendC::DataCopyPad(global_[kOutput][output.offset], Local(kOutput), Blocks(output));
    AscendC::Mutex::Unlock<PIPE_MTE3>(Mutex(kOutput));
  }

  // An operand that is constant along the split axis is loaded once.
  bool Load(uint32_t input, const Part& part) {
    if (loaded_[input] && part.offset == held_[input].offset && part.sizes <= held_[input].sizes) {
      return false;
    }
    loaded_[input] = true;
    held_[input] = part;
    slot_[input] ^= 1;
    AscendC::Mutex::Lock<PIPE_MTE2>(Mutex(input));
    if (tiling_.path == Path::kNdDma && !part.IsDense()) {
      const auto& [size0, size1, size2] = part.sizes;
      const auto& [stride0, stride1, stride2] = part.strides;
      const AscendC::NdDmaParams<T, kTileAxes> loops{
          {{stride0, stride1, stride2}, {1, size0, size0 * size1}, {size0, size1, size2}}, {}};
      AscendC::DataCopy(Local(input), global_[input][part.offset], loops);
    } else {
      AscendC::DataCopyPad(Local(input), global_[input][part.offset], Blocks(part), {});
    }
    AscendC::Mutex::Unlock<PIPE_MTE2>(Mutex(input));
    return true;
  }

  T* Expanded(uint32_t input, bool fresh) {
    T* expanded = Address(Buffer(2 * (kOutput + 1) + 2 * input + slot_[input]));
    if (fresh) {
      const Part& part = held_[input];
      const uint32_t row = part.strides[0] == 0 ? 1 : Pitch(part);
      const auto expand = [&](auto one_per_row) {
        asc_vf_call<Expand<T, decltype(one_per_row)::value>>(
            expanded, Address(Local(input)), static_cast<uint16_t>(part.sizes[2]),
            static_cast<uint16_t>(part.sizes[1]), part.sizes[0], Pitch(part),
            part.strides[2] == 0 ? 0 : row * part.Own(1), part.strides[1] == 0 ? 0 : row);
      };
      part.strides[0] == 0 ? expand(std::true_type{}) : expand(std::false_type{});
    }
    return expanded;
  }

  // Expansion needs rows that start on a block.
  uint32_t Pitch(const Part& part) const {
    const uint32_t unit = tiling_.path == Path::kExpandInBuffer ? kBlockBytes / sizeof(T) : 1;
    return static_cast<uint32_t>(CeilDiv(part.sizes[0], unit) * unit);
  }

  AscendC::DataCopyExtParams Blocks(const Part& part) const {
    const uint32_t rows = part.Own(1) * part.Own(2);
    const auto row_bytes = static_cast<uint32_t>(part.Own(0) * sizeof(T));
    if (part.strides[0] != 0 && Pitch(part) != part.sizes[0]) {
      return {static_cast<uint16_t>(rows), row_bytes, 0, 0, 0};
    }
    return {1, rows * row_bytes, 0, 0, 0};
  }

  AscendC::MutexID Mutex(uint32_t tensor) const {
    return static_cast<AscendC::MutexID>(2 * tensor + slot_[tensor]);
  }
  AscendC::LocalTensor<T> Local(uint32_t tensor) const { return Buffer(Mutex(tensor)); }
  AscendC::LocalTensor<T> Buffer(uint32_t number) const {
    return {AscendC::TPosition::VECCALC, number * tiling_.buffer_bytes,
            static_cast<uint32_t>(tiling_.buffer_bytes / sizeof(T))};
  }
  static T* Address(const AscendC::LocalTensor<T>& tensor) {
    return reinterpret_cast<T*>(tensor.GetPhyAddr());
  }

  const Tiling& tiling_;
  AscendC::GlobalTensor<T> global_[kOutput + 1];
  uint32_t slot_[kOutput + 1] = {};
  bool loaded_[kInputs] = {};
  Part held_[kInputs];
};

template <typename Op>
sim::Launch LaunchOf(const Job& job, const Chip& chip) {
  const Tiling tiling = MakeTiling<Op>(job, chip);
  const auto kernel = [=] {
    if (job.dtype == DType::kFloat32) {
      Kernel<Op, float>(job, tiling).Run();
    } else if (job.dtype == DType::kFloat16) {
      Kernel<Op, half>(job, tiling).Run();
    } else if (job.dtype == DType::kBfloat16) {
      Kernel<Op, bfloat16_t>(job, tiling).Run();
    } else if constexpr (HasType(Op::kSpec, DType::kInt32)) {
      Kernel<Op, int32_t>(job, tiling).Run();
    }
  };
  return {tiling.cores, chip.ub_bytes, kernel, tiling.data_bytes};
}

// It covers only the ops whose design has been read in the vendor's source.
sim::Launch BaselineLaunch(const Job& job, const Chip& chip) {
  const std::string op = Ops::kSpecs[job.op].name;
  if (op == MulNoNan::kSpec.name) {
    return LaunchOf<MulNoNan>(job, chip);
  }
  if (op == Relu6Grad::kSpec.name) {
    return LaunchOf<Relu6Grad>(job, chip);
  }
  throw std::invalid_argument("The vendor's " + op + " is not modelled.");
}

}  // namespace
}  // namespace samebits::baseline

int samebits_predict_baseline(const SamebitsCall* call, const SamebitsConditions* conditions,
                              SamebitsPrediction* prediction, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    *prediction = samebits::Predict(*call, *conditions, samebits::baseline::BaselineLaunch);
  });
}

int samebits_run_baseline(const SamebitsCall* call, SamebitsError* error) {
  return samebits::ReportErrors(error, [&] {
    const samebits::Job job(*call);
    job.CheckBuffers();
    RunChecked(job, samebits::baseline::BaselineLaunch(job, samebits::SimulatedChip(*call)));
  });
}
