#if defined(__x86_64__)
#define SAMEBITS_SIM_AVX2
#include "kernels/runtime/host_kernels.inc"
#endif
