// The vector work of the vendor's design. Its passes are fused into one here, and its fills and
// its And are free: whether the vendor's compiler does as much is unknown.
#ifndef KERNELS_BASELINE_VECTOR_H_
#define KERNELS_BASELINE_VECTOR_H_

#include <cstdint>
#include <type_traits>

#include "kernel_operator.h"
#include "kernels/ops/op_list.h"

namespace samebits::baseline {

namespace Reg = AscendC::Reg;
using AscendC::CMPMODE;

constexpr Reg::CastTrait kWiden{Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN,
                                Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::UNKNOWN};
constexpr Reg::CastTrait kNarrow{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT,
                                 Reg::MaskMergeMode::ZEROING, AscendC::RoundMode::CAST_RINT};

// The 16-bit types are computed as float.
template <typename T>
using Wide = std::conditional_t<sizeof(T) == 2, float, T>;

template <typename T>
constexpr Reg::LoadDist kOneElement =
    sizeof(T) == 2 ? Reg::LoadDist::DIST_BRC_B16 : Reg::LoadDist::DIST_BRC_B32;

template <typename T, bool kScalar>
__simd_callee__ inline void LoadWide(Reg::RegTensor<Wide<T>>& value, __ubuf__ T* address,
                                     Reg::MaskReg& all) {
  if constexpr (sizeof(T) == 2) {
    Reg::RegTensor<T> narrow;
    Reg::LoadAlign<T, kScalar ? kOneElement<T> : Reg::LoadDist::DIST_UNPACK_B16>(narrow, address);
    Reg::Cast<float, T, kWiden>(value, narrow, all);
  } else {
    Reg::LoadAlign<T, kScalar ? kOneElement<T> : Reg::LoadDist::DIST_NORM>(value, address);
  }
}

template <typename Op, typename T, bool kXScalar, bool kYScalar>
__simd_vf__ inline void FusedPasses(__ubuf__ T* z, __ubuf__ T* x, __ubuf__ T* y,
                                    uint16_t registers) {
  using W = Wide<T>;
  constexpr uint32_t kLanes = 64;
  Reg::MaskReg all = Reg::CreateMask<W>();
  Reg::MaskReg chosen;
  Reg::RegTensor<W> a;
  Reg::RegTensor<W> b;
  Reg::RegTensor<W> result;
  Reg::RegTensor<W> zero;
  Reg::Duplicate(zero, 0);
  if constexpr (kXScalar || kYScalar) {
    LoadWide<T, true>(kXScalar ? a : b, kXScalar ? x : y, all);
  }
  for (uint16_t i = 0; i < registers; ++i) {
    if constexpr (!kXScalar) {
      LoadWide<T, false>(a, x + i * kLanes, all);
    }
    if constexpr (!kYScalar) {
      LoadWide<T, false>(b, y + i * kLanes, all);
    }
    if constexpr (std::is_same_v<Op, MulNoNan>) {
      Reg::Compare<W, CMPMODE::NE>(chosen, b, zero, all);
      Reg::Mul(result, a, b, all);
      Reg::Select(result, result, zero, chosen);
    } else {
      Reg::Compare<W, CMPMODE::GT>(chosen, b, zero, all);
      Reg::Compares<W, CMPMODE::LT>(chosen, b, 6, chosen);
      Reg::Select(result, a, zero, chosen);
    }
    if constexpr (sizeof(T) == 2) {
      Reg::RegTensor<T> narrow;
      Reg::Cast<T, float, kNarrow>(narrow, result, all);
      Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(z + i * kLanes, narrow, all);
    } else {
      Reg::StoreAlign(z + i * kLanes, result, all);
    }
  }
}

// Writes planes * rows rows of `columns` elements, `pitch` apart. A step of 0 repeats the source.
template <typename T, bool kOnePerRow>
__simd_vf__ inline void Expand(__ubuf__ T* to, __ubuf__ T* from, uint16_t planes, uint16_t rows,
                               uint32_t columns, uint32_t pitch, uint32_t plane_step,
                               uint32_t row_step) {
  constexpr uint32_t kLanes = AscendC::GetVecLen() / sizeof(T);
  const auto registers = static_cast<uint16_t>((columns + kLanes - 1) / kLanes);
  Reg::RegTensor<T> value;
  for (uint16_t plane = 0; plane < planes; ++plane) {
    for (uint16_t row = 0; row < rows; ++row) {
      __ubuf__ T* source = from + plane * plane_step + row * row_step;
      uint32_t left = columns;
      if constexpr (kOnePerRow) {
        Reg::LoadAlign<T, kOneElement<T>>(value, source);
      }
      for (uint16_t i = 0; i < registers; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<T>(left);
        if constexpr (!kOnePerRow) {
          Reg::LoadAlign(value, source + i * kLanes);
        }
        Reg::StoreAlign(to + (plane * rows + row) * pitch + i * kLanes, value, mask);
      }
    }
  }
  Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
}

}  // namespace samebits::baseline

#endif  // KERNELS_BASELINE_VECTOR_H_
