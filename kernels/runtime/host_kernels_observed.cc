#define SAMEBITS_SIM_OBSERVED
#include "kernels/runtime/host_kernels.inc"
