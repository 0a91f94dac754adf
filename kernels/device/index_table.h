// Builds the table through which a row gathers a broadcast input. See IndexTerm.
#ifndef KERNELS_DEVICE_INDEX_TABLE_H_
#define KERNELS_DEVICE_INDEX_TABLE_H_

#include <cstdint>

#include "kernel_operator.h"
#include "kernels/tiling/plan.h"

namespace samebits::on_core {

namespace Reg = AscendC::Reg;

// table[j] = weight * (j / step), added to what is there unless kFirst.
template <typename Bits, bool kFirst>
__simd_vf__ inline void AddIndexTerm(__ubuf__ Bits* table, uint16_t registers, int32_t multiplier,
                                     int16_t shift, int32_t weight) {
  // Division needs 32-bit lanes, even where the table's entries have 16.
  constexpr uint32_t kIndexLanes = AscendC::GetVecLen() / sizeof(int32_t);
  constexpr bool kNarrow = sizeof(Bits) == 2;
  constexpr Reg::LoadDist kLoad =
      kNarrow ? Reg::LoadDist::DIST_UNPACK_B16 : Reg::LoadDist::DIST_NORM;
  constexpr Reg::StoreDist kStore =
      kNarrow ? Reg::StoreDist::DIST_PACK_B32 : Reg::StoreDist::DIST_NORM;
  Reg::MaskReg all = Reg::CreateMask<int32_t, Reg::MaskPattern::ALL>();
  Reg::RegTensor<int32_t> term;
  Reg::RegTensor<int32_t> sum;
  for (uint16_t i = 0; i < registers; ++i) {
    Reg::Arange(term, static_cast<int32_t>(i * kIndexLanes));
    Reg::Muls(term, term, multiplier, all);
    Reg::ShiftRights(term, term, shift, all);
    if constexpr (kFirst) {
      Reg::Muls(sum, term, weight, all);
    } else {
      // One register is loaded and stored, which orders the two without a LocalMemBar.
      Reg::LoadAlign<Bits, kLoad>((Reg::RegTensor<Bits>&)sum, table + i * kIndexLanes);
      Reg::Muls(term, term, weight, all);
      Reg::Add(sum, sum, term, all);
    }
    Reg::StoreAlign<Bits, kStore>(table + i * kIndexLanes, (Reg::RegTensor<Bits>&)sum, all);
  }
  // The next vector function reads the table. PipeBarrier<PIPE_V> would compile to nothing.
  Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();
}

// `place` is the number of tables before this one.
template <typename Bits>
__aicore__ inline __ubuf__ Bits* BuildIndexTable(const BroadcastPlan& plan, uint32_t input,
                                                 uint32_t place) {
  constexpr uint32_t kIndexLanes = AscendC::GetVecLen() / sizeof(int32_t);
  const uint32_t entries = plan.output.row_pitch;
  const uint32_t address = plan.tables_address + place * entries * sizeof(Bits);
  const AscendC::LocalTensor<Bits> local(AscendC::TPosition::VECCALC, address, entries);
  __ubuf__ Bits* table = reinterpret_cast<__ubuf__ Bits*>(local.GetPhyAddr());
  const uint16_t registers = static_cast<uint16_t>(entries / kIndexLanes);
  bool first = true;
  for (uint32_t axis = plan.split_axis; axis < plan.axes; ++axis) {
    const int32_t weight = plan.terms[axis].weights[input];
    const int32_t multiplier = plan.terms[axis].multiplier;
    const int16_t shift = plan.terms[axis].shift;
    if (first && weight == 0 && axis + 1 < plan.axes) {
      continue;
    }
    if (first) {
      asc_vf_call<AddIndexTerm<Bits, true>>(table, registers, multiplier, shift, weight);
    } else if (weight != 0) {
      asc_vf_call<AddIndexTerm<Bits, false>>(table, registers, multiplier, shift, weight);
    }
    first = false;
  }
  return table;
}

}  // namespace samebits::on_core

#endif  // KERNELS_DEVICE_INDEX_TABLE_H_
