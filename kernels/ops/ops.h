// The arithmetic of every op in op_list.h.
#ifndef KERNELS_OPS_OPS_H_
#define KERNELS_OPS_OPS_H_

#include "kernels/ops/div_no_nan.h"
#include "kernels/ops/mul_no_nan.h"
#include "kernels/ops/relu6_grad.h"
#include "kernels/ops/relu_grad.h"

#endif  // KERNELS_OPS_OPS_H_
