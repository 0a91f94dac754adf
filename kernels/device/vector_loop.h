// The one pass over a tile: load or broadcast into registers, apply the op, store.
//
// A plan counts in the 950's registers, but the loops ask GetVecLen() for the length. They work
// with any that divides the plan's, which lets the simulator use registers that fit the host's.
#ifndef KERNELS_DEVICE_VECTOR_LOOP_H_
#define KERNELS_DEVICE_VECTOR_LOOP_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

namespace Reg = AscendC::Reg;

template <uint32_t kAccess, typename Bits>
__simd_callee__ inline void ReadForRow(Reg::RegTensor<Bits>& value, __ubuf__ Bits* row) {
  if constexpr (kAccess == kPerRow && sizeof(Bits) == 2) {
    Reg::LoadAlign<Bits, Reg::LoadDist::DIST_BRC_B16>(value, row);
  } else if constexpr (kAccess == kPerRow) {
    Reg::LoadAlign<Bits, Reg::LoadDist::DIST_BRC_B32>(value, row);
  }
}

template <uint32_t kAccess, typename Bits>
__simd_callee__ inline void ReadForRegister(Reg::RegTensor<Bits>& value, __ubuf__ Bits* row,
                                            __ubuf__ Bits* table, uint32_t column,
                                            Reg::MaskReg& all) {
  if constexpr (kAccess == kStream) {
    Reg::LoadAlign(value, row + column);
  } else if constexpr (kAccess == kGather) {
    Reg::RegTensor<Bits> index;
    Reg::LoadAlign(index, table + column);
    Reg::Gather(value, row, index, all);
  }
}

template <typename Op, typename Bits, uint32_t kXAccess, uint32_t kYAccess>
__simd_vf__ inline void VectorLoop(__ubuf__ Bits* z, __ubuf__ Bits* x, __ubuf__ Bits* y,
                                   __ubuf__ Bits* x_table, __ubuf__ Bits* y_table, uint32_t z_pitch,
                                   uint32_t x_pitch, uint32_t y_pitch, uint16_t rows,
                                   uint16_t registers) {
  constexpr uint32_t kLanes = AscendC::GetVecLen() / sizeof(Bits);
  Reg::MaskReg all = Reg::CreateMask<Bits, Reg::MaskPattern::ALL>();
  Reg::RegTensor<Bits> x_value;
  Reg::RegTensor<Bits> y_value;
  Reg::RegTensor<Bits> z_value;
  typename Op::Constants constants;
  Op::Prepare(constants);
  for (uint16_t row = 0; row < rows; ++row) {
    ReadForRow<kXAccess, Bits>(x_value, x + row * x_pitch);
    ReadForRow<kYAccess, Bits>(y_value, y + row * y_pitch);
    for (uint16_t i = 0; i < registers; ++i) {
      ReadForRegister<kXAccess, Bits>(x_value, x + row * x_pitch, x_table, i * kLanes, all);
      ReadForRegister<kYAccess, Bits>(y_value, y + row * y_pitch, y_table, i * kLanes, all);
      Op::Apply(z_value, x_value, y_value, constants, all);
      Reg::StoreAlign(z + row * z_pitch + i * kLanes, z_value, all);
    }
  }
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_VECTOR_LOOP_H_
