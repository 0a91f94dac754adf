// The host's floating-point control register: rounding, traps, and flushing of subnormals.
#ifndef KERNELS_SIM_FLOAT_FLAGS_H_
#define KERNELS_SIM_FLOAT_FLAGS_H_

#include <cstdint>

namespace samebits::sim {

#if defined(__x86_64__)
using FloatFlags = uint32_t;  // MXCSR
constexpr FloatFlags kDefaultFloatFlags = 0x1F80;
constexpr FloatFlags kFlushingFloatFlags = kDefaultFloatFlags | 0x8040;

inline FloatFlags GetFloatFlags() {
  FloatFlags flags = 0;
  asm volatile("stmxcsr %0" : "=m"(flags));
  return flags;
}
inline void SetFloatFlags(FloatFlags flags) {
  asm volatile("ldmxcsr %0" : : "m"(flags) : "memory");
}
#elif defined(__aarch64__)
using FloatFlags = uint64_t;  // FPCR
constexpr FloatFlags kDefaultFloatFlags = 0;
constexpr FloatFlags kFlushingFloatFlags = 1U << 24;

inline FloatFlags GetFloatFlags() {
  FloatFlags flags = 0;
  asm volatile("mrs %0, fpcr" : "=r"(flags));
  return flags;
}
inline void SetFloatFlags(FloatFlags flags) {
  asm volatile("msr fpcr, %0" : : "r"(flags) : "memory");
}
#else
#error "The samebits simulator supports x86-64 and aarch64 hosts."
#endif

class ScopedFloatFlags {
 public:
  explicit ScopedFloatFlags(FloatFlags flags) : callers_(GetFloatFlags()) { SetFloatFlags(flags); }
  ScopedFloatFlags(const ScopedFloatFlags&) = delete;
  ScopedFloatFlags& operator=(const ScopedFloatFlags&) = delete;
  ~ScopedFloatFlags() { SetFloatFlags(callers_); }

 private:
  FloatFlags callers_;
};

}  // namespace samebits::sim

#endif  // KERNELS_SIM_FLOAT_FLAGS_H_
