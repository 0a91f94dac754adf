#include "kernels/runtime/host_kernels.inc"
