// ACL's results as exceptions, and its handles as owners.
#ifndef KERNELS_RUNTIME_NPU_ACL_CALLS_H_
#define KERNELS_RUNTIME_NPU_ACL_CALLS_H_

#include <memory>

#include "acl/acl_rt.h"
#include "kernels/runtime/errors.h"

namespace samebits::npu {

// Throws a Failure that names the call and quotes CANN. `status` is for the codes that do not
// imply one.
void Check(aclError result, const char* call, SamebitsStatus status = SAMEBITS_KERNEL_FAILURE);

// For a call whose failure leaves nothing to do. Drops CANN's text, which would otherwise turn up
// in the next error.
void Ignore(aclError result) noexcept;

template <aclError (*kRelease)(void*)>
struct Releaser {
  void operator()(void* handle) const { Ignore(kRelease(handle)); }
};

template <aclError (*kRelease)(void*)>
using Owned = std::unique_ptr<void, Releaser<kRelease>>;

// Null if this thread has none.
aclrtContext CurrentContext();

// Makes a context current at the end of a scope, unless it is null.
using ContextOnExit = Owned<aclrtSetCurrentContext>;

}  // namespace samebits::npu

#endif  // KERNELS_RUNTIME_NPU_ACL_CALLS_H_
