// What the kernels leave for Python in this process, which alone knows the user's lines. A kernel
// never waits for Python: that looks here after each op and each step.
#ifndef KERNELS_AUDIT_NEWS_H_
#define KERNELS_AUDIT_NEWS_H_

#include <cstdint>

namespace samebits::audit {

// Besides this, a Cause says that the node has a new example of it. kOfAnOverflow is added if that
// call overflowed under both sets of rules.
constexpr int32_t kFirstSeen = -1;
constexpr int32_t kOfAnOverflow = 16;

// `key` is that of the node's row, or of its hit. `detail` is JSON.
void Announce(int32_t what, uint64_t key, const char* op, const char* detail, const char* node);

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_NEWS_H_
