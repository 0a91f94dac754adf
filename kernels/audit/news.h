// What the kernels leave for Python in this process, which alone knows the user's lines. A kernel
// never waits for Python: that looks here after each op and each step.
#ifndef KERNELS_AUDIT_NEWS_H_
#define KERNELS_AUDIT_NEWS_H_

#include <cstdint>

namespace samebits::audit {

// Besides this, a Cause and kExampleStep times an ExampleKind say that the node has a new example.
constexpr int32_t kFirstSeen = -1;
constexpr int32_t kExampleStep = 16;

// A later kind replaces an earlier one, so that the overflows of loss scaling hide no bug.
enum ExampleKind : uint8_t { kOverflowUnderBoth = 1, kOverflowUnderOne, kNoOverflow };

// `key` is that of the node's row, or of its hit. `detail` is JSON.
void Announce(int32_t what, uint64_t key, const char* op, const char* detail, const char* node);

}  // namespace samebits::audit

#endif  // KERNELS_AUDIT_NEWS_H_
