// The build of the simulator that this translation unit gets, and Ascend C's built-in words.
//
// Define at most one of these first: SAMEBITS_SIM_AVX512, SAMEBITS_SIM_AVX2 (which switch the
// compiler to those instructions for the rest of the unit, up to SAMEBITS_SIM_END), or
// SAMEBITS_SIM_OBSERVED (every call goes to an Observer). With none, the code is portable.
#ifndef KERNELS_SIM_ASCENDC_TARGET_H_
#define KERNELS_SIM_ASCENDC_TARGET_H_

// Whatever is shared between builds comes before the switch, or the linker might keep the one
// copy that has AVX-512 in it.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kernels/sim/core.h"
#include "kernels/sim/forwarding.h"

#if defined(SAMEBITS_SIM_AVX512)
#define SAMEBITS_SIM_TARGET avx512
#define SAMEBITS_SIM_CHUNK_BYTES 64
#define SAMEBITS_SIM_FEATURES "avx512f,avx512bw,avx512dq,avx512vl"
#elif defined(SAMEBITS_SIM_AVX2)
#define SAMEBITS_SIM_TARGET avx2
#define SAMEBITS_SIM_CHUNK_BYTES 32
#define SAMEBITS_SIM_FEATURES "avx2,f16c,fma"
#elif defined(SAMEBITS_SIM_OBSERVED)
#define SAMEBITS_SIM_TARGET observed
#define SAMEBITS_SIM_CHUNK_BYTES 16
#else
#define SAMEBITS_SIM_TARGET portable
#define SAMEBITS_SIM_CHUNK_BYTES 16
#endif

#define SAMEBITS_SIM_PRAGMA_TEXT(...) _Pragma(#__VA_ARGS__)
#define SAMEBITS_SIM_PRAGMA(...) SAMEBITS_SIM_PRAGMA_TEXT(__VA_ARGS__)

#if defined(SAMEBITS_SIM_FEATURES)
#include <immintrin.h>
#endif
#if defined(SAMEBITS_SIM_FEATURES) && defined(__clang__)
SAMEBITS_SIM_PRAGMA(clang attribute push(__attribute__((target(SAMEBITS_SIM_FEATURES))),
                                         apply_to = function))
#define SAMEBITS_SIM_END SAMEBITS_SIM_PRAGMA(clang attribute pop)
#elif defined(SAMEBITS_SIM_FEATURES)
SAMEBITS_SIM_PRAGMA(GCC target(SAMEBITS_SIM_FEATURES))
#define SAMEBITS_SIM_END
#else
#define SAMEBITS_SIM_END
#endif

// Fast builds inline and unroll a whole vector function, so that registers stay in the host's.
// Under a sanitizer that would take minutes to compile. For the few x86 processors without AVX2 it
// would be a quarter of the time to install.
#if defined(SAMEBITS_SIM_OBSERVED) || defined(SAMEBITS_SIM_NO_UNROLL) || !defined(__OPTIMIZE__) || \
    (defined(__x86_64__) && !defined(SAMEBITS_SIM_FEATURES))
#define SAMEBITS_SIM_INLINE inline
#define SAMEBITS_SIM_UNROLL
#define SAMEBITS_SIM_CALLEE
#else
#define SAMEBITS_SIM_INLINE __attribute__((always_inline)) inline
#define SAMEBITS_SIM_UNROLL _Pragma("GCC unroll 16")
#define SAMEBITS_SIM_CALLEE __attribute__((always_inline))
#endif

// The checker of vector-function rules defines these itself, to see them in the syntax tree.
// NOLINTBEGIN(bugprone-reserved-identifier)
#ifndef __simd_vf__
#define __simd_vf__ __attribute__((noinline))
#define __simd_callee__ SAMEBITS_SIM_CALLEE
#define __ubuf__
#endif
#define __aicore__
#define __global__
#define __vector__
#define __gm__
// NOLINTEND(bugprone-reserved-identifier)
#define GM_ADDR __gm__ uint8_t*

// Storage only: the simulator has no scalar arithmetic on these.
struct half {
  uint16_t bits;
};
struct bfloat16_t {
  uint16_t bits;
};

namespace samebits::sim {
inline namespace SAMEBITS_SIM_TARGET {

#if defined(SAMEBITS_SIM_OBSERVED)
constexpr bool kObserved = true;
#else
constexpr bool kObserved = false;
#endif

template <typename T, typename... Allowed>
constexpr bool kIsOneOf = (std::is_same_v<T, Allowed> || ...);

}  // namespace SAMEBITS_SIM_TARGET
}  // namespace samebits::sim

namespace AscendC {
namespace sim = samebits::sim;
}  // namespace AscendC

#endif  // KERNELS_SIM_ASCENDC_TARGET_H_
