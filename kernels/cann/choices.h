// What a user can choose for a package. The generator puts their choices in place of these values,
// so each set of choices is a build of its own, and GE's caches cannot mix them up.
#ifndef KERNELS_CANN_CHOICES_H_
#define KERNELS_CANN_CHOICES_H_

namespace samebits::cann {

// Whether GE's precision mode may change the type of our nodes, as it may that of CANN's own.
constexpr bool kFollowsPrecision = false;

}  // namespace samebits::cann

#endif  // KERNELS_CANN_CHOICES_H_
