// What a user can choose for a package. The generator puts their choices in place of these values,
// so each set of choices is a build of its own, and GE's caches cannot mix them up.
#ifndef KERNELS_CANN_CHOICES_H_
#define KERNELS_CANN_CHOICES_H_

#include <cstdint>

namespace samebits::cann {

// Bit n is set if TensorFlow's own op goes to op n of the list. Our own TensorFlow ops always do.
constexpr uint32_t kChosenOps = UINT32_MAX;

// Whether GE's precision mode may change the type of our nodes, as it may that of CANN's own.
// If not, they take a 16-bit type only where that changes no bit: see narrowing.h.
constexpr bool kFollowsPrecision = false;

}  // namespace samebits::cann

#endif  // KERNELS_CANN_CHOICES_H_
