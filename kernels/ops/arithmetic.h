// What the op headers share: number formats and the contract with the driver.
//
// Registers hold raw bits, and every test is an integer comparison, because the vendor does not
// document what Compare does with subnormals. Only arithmetic sees the bits as numbers.
#ifndef KERNELS_OPS_ARITHMETIC_H_
#define KERNELS_OPS_ARITHMETIC_H_

#include <cstdint>
#include <type_traits>

#include "kernel_operator.h"
#include "kernels/ops/op_list.h"

namespace samebits::on_core {

namespace Reg = AscendC::Reg;
using AscendC::CMPMODE;

template <typename BitsType, int kFraction, bool kFlushed>
struct FloatFormat {
  using Bits = BitsType;
  // Whether TensorFlow's CPU treats this type's subnormals as zero.
  static constexpr bool kTensorFlowFlushes = kFlushed;
  static constexpr Bits kSign = Bits{1} << (sizeof(Bits) * 8 - 1);
  static constexpr Bits kMagnitude = kSign - 1;
  static constexpr Bits kMinNormal = Bits{1} << kFraction;
  static constexpr Bits kFractionMask = kMinNormal - 1;
  static constexpr Bits kExponent = kSign - kMinNormal;
  static constexpr Bits kOne = kSign / 2 - kMinNormal;
  static constexpr Bits kSix = kOne + 2 * kMinNormal + kMinNormal / 2;
};

template <typename T>
struct Format;
template <>
struct Format<float> : FloatFormat<uint32_t, 23, true> {};
template <>
struct Format<bfloat16_t> : FloatFormat<uint16_t, 7, true> {};
template <>
struct Format<half> : FloatFormat<uint16_t, 10, false> {};
template <>
struct Format<int32_t> {
  using Bits = uint32_t;
  static constexpr bool kTensorFlowFlushes = false;
  static constexpr Bits kMagnitude = 0xFFFFFFFF;
};

template <typename T>
using Register = Reg::RegTensor<typename Format<T>::Bits>;

template <typename T>
using Signed = typename std::make_signed<typename Format<T>::Bits>::type;

// Whether this rule set reads the type's subnormals as zero.
template <typename T, Semantics kSemantics>
constexpr bool kFlushes = kSemantics != Semantics::kCann && Format<T>::kTensorFlowFlushes;

// product = a * b as numbers of type T, and +0 in the lanes that `mask` leaves out.
template <typename T>
__simd_callee__ inline void Multiply(Register<T>& product, Register<T>& a, Register<T>& b,
                                     Reg::MaskReg& mask) {
  using Numbers = Reg::RegTensor<T>;
  Reg::Mul((Numbers&)product, (Numbers&)a, (Numbers&)b, mask);
}

// Compares bits that are a magnitude, or a difference of two, with a limit. As signed numbers,
// because the chip does not care, and AVX2 has no other comparison.
template <typename T, CMPMODE kMode, int32_t kLimit>
__simd_callee__ inline void CompareSize(Reg::MaskReg& result, Register<T>& size,
                                        Reg::MaskReg& mask) {
  Reg::Compares<Signed<T>, kMode>(result, (Reg::RegTensor<Signed<T>>&)size,
                                  static_cast<Signed<T>>(kLimit), mask);
}

// Each op specialises this with:
//   Bits                                    the unsigned integer as wide as T
//   Constants                               registers that stay loaded through a vector loop
//   static Prepare(constants)               fills them
//   static Apply(z, x, y, constants, all)   z = x op y in every lane, leaving x and y as they were
template <typename Op, typename T, Semantics kSemantics>
struct Arithmetic;

}  // namespace samebits::on_core

#endif  // KERNELS_OPS_ARITHMETIC_H_
