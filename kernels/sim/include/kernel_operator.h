// The simulator's stand-in for CANN's header of the same name: a subset of Ascend C for the 950.
// A form of a call that is not here fails to compile.
#ifndef KERNELS_SIM_INCLUDE_KERNEL_OPERATOR_H_
#define KERNELS_SIM_INCLUDE_KERNEL_OPERATOR_H_

#include "kernels/sim/ascendc/reg_arithmetic.h"
#include "kernels/sim/ascendc/reg_cast.h"
#include "kernels/sim/ascendc/reg_logic.h"
#include "kernels/sim/ascendc/reg_memory.h"
#include "kernels/sim/ascendc/sync.h"
#include "kernels/sim/ascendc/system.h"
#include "kernels/sim/ascendc/transfers.h"

#endif  // KERNELS_SIM_INCLUDE_KERNEL_OPERATOR_H_
