// Appends to the log of events in a run's folder. python/samebits/base/events.py has the format.
//
// It uses system calls alone, so that compare's watcher of files is not asked about each event.
#ifndef KERNELS_EVENTS_LOG_H_
#define KERNELS_EVENTS_LOG_H_

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): the glue is C++14 on old TensorFlows
namespace samebits {
namespace events {

// Where the adapter route tells CANN's plugin and the glue the folder.
constexpr char kFolderVariable[] = "SAMEBITS_NODE_LOG";

// `fields` is JSON with commas between, and `text` is the event's last field. If the event cannot
// be written, the log is deleted, which takes no room and tells its reader that it is not whole.
inline bool Append(const char* folder, const char* kind, const char* fields, const char* text) {
  char path[PATH_MAX];
  snprintf(path, sizeof(path), "%s/events", folder);
  const auto part = [](const char* bytes, size_t more = 0) {
    return iovec{const_cast<char*>(bytes), strlen(bytes) + more};
  };
  const iovec parts[] = {part("", 1),  part(kind),  part("\t["),
                         part(fields), part("]\t"), part(text, 1)};
  ssize_t size = 0;
  for (const iovec& one : parts) {
    size += static_cast<ssize_t>(one.iov_len);
  }
  const auto log =
      static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC));
  const bool is_written = log >= 0 && writev(log, parts, sizeof(parts) / sizeof(iovec)) == size;
  if (log >= 0) {
    close(log);
  }
  if (!is_written) {
    unlink(path);
  }
  return is_written;
}

}  // namespace events
}  // namespace samebits

#endif  // KERNELS_EVENTS_LOG_H_
