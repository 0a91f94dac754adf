/* The C interface of the direct route's library. Every function is thread safe and none throws.
 * The first call that needs the NPU opens it. A process forked after that cannot use it. */
#ifndef KERNELS_RUNTIME_NPU_NPU_H_
#define KERNELS_RUNTIME_NPU_NPU_H_

#include "kernels/runtime/samebits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Describes the NPU. Unlike the others, it opens it again after samebits_npu_close. */
SAMEBITS_API int samebits_npu_open(SamebitsNpu* npu, SamebitsError* error);

/* For samebits_attach_npu. */
SAMEBITS_API int samebits_npu_run(const SamebitsCall* call, SamebitsError* error);

/* Computes op(op(x, y), y), with the first result left on the device. x has the output's shape. */
SAMEBITS_API int samebits_npu_run_chained(const SamebitsCall* call, SamebitsError* error);

/* Whether the inputs that are read once bypass L2. */
enum { SAMEBITS_HINTS_BY_SIZE, SAMEBITS_HINTS_NEVER, SAMEBITS_HINTS_ALWAYS };

/* Times `repeats` launches on the device. The call needs no memory. */
SAMEBITS_API int samebits_npu_time(const SamebitsCall* call, int32_t hints, int32_t repeats,
                                   double* seconds, SamebitsError* error);

/* Waits for the calls in flight, and releases everything. Call it before the process exits: ACL
 * must be left, and a destructor is too late for that. */
SAMEBITS_API void samebits_npu_close(void);

#ifdef __cplusplus
}
#endif

#endif /* KERNELS_RUNTIME_NPU_NPU_H_ */
