// What the kernels leave for Python in this process, which alone knows the user's lines. A kernel
// never waits for Python: that looks here after each op and each step.
#ifndef KERNELS_AUDIT_NEWS_H_
#define KERNELS_AUDIT_NEWS_H_

#include <cstdint>

namespace samebits::audit {

// Besides these, a Cause says that the node has shown it for the first time.
constexpr int32_t kFirstSeen = -1;
constexpr int32_t kMadeNan = -2;

// `key` is that of the node's row, or of its hit.
void Announce(int32_t what, uint64_t key, const char* op, const char* node);

// Grows each time that Python takes the news. It is never 0.
uint64_t Edition();

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_NEWS_H_
