// `samebits compare` preloads this into every process of a run, to learn which files it touches.
// It sits at the C library, so it sees Python, TensorFlow's C++ and other programs alike.
//
// It adds the event Touched to the run's log, which files.py reads.
// It uses nothing of the C++ library, because a program may need another version of that.
#undef _FORTIFY_SOURCE  // which would define some of the functions below in the headers
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kernels/events/log.h"

namespace {

char run_folder[PATH_MAX];
long long recent_since;  // in seconds
constexpr struct stat kNew = {};

// The settings are read at load time, because the program may change its environment later.
__attribute__((constructor)) void Start() {
  if (const char* setting = getenv("WATCH_FILES_FOR_SAMEBITS")) {
    char* path = nullptr;
    recent_since = strtoll(setting, &path, 10);
    snprintf(run_folder, sizeof(run_folder), "%s", *path == ' ' ? path + 1 : "");
  }
}

void Tell(char kind, const struct stat& status, const char* path) {
  char fields[64];
  snprintf(fields, sizeof(fields), "\"%c\", %lld, %lld", kind,
           static_cast<long long>(status.st_size),
           status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec);
  samebits::events::Append(run_folder, "Touched", fields, path);
}

void Note(int descriptor, bool was_moved_here = false) {
  const int error = errno;
  struct stat status;
  if (descriptor >= 0 && run_folder[0] != '\0' && fstat(descriptor, &status) == 0) {
    const int flags = fcntl(descriptor, F_GETFL);
    const bool writes = was_moved_here || (flags & O_ACCMODE) != O_RDONLY;
    const bool reads = !was_moved_here && (flags & O_ACCMODE) != O_WRONLY && status.st_size > 0 &&
                       S_ISREG(status.st_mode) && status.st_ctim.tv_sec >= recent_since;
    char path[32];
    char buffer[PATH_MAX] = {};
    snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
    if ((reads || writes) && readlink(path, buffer, sizeof(buffer) - 1) > 0) {
      if (reads) {
        Tell('r', status, buffer);
      }
      if (writes) {
        Tell((flags & O_APPEND) != 0 ? 'a' : 'w', was_moved_here ? kNew : status, buffer);
      }
    }
  }
  errno = error;
}

int Opened(int descriptor) {
  Note(descriptor);
  return descriptor;
}

FILE* Opened(FILE* file) {
  Note(file == nullptr ? -1 : fileno(file));
  return file;
}

int Moved(int result, int folder, const char* path) {
  if (result == 0) {
    const int target = static_cast<int>(syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC));
    Note(target, true);
    close(target);
  }
  return result;
}

}  // namespace

// The C library's own function of that name, which ours takes the place of.
#define NEXT(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))
// The last argument of open is there only if a file may be created.
#define MODE_AFTER(flags)                                                              \
  va_list rest;                                                                        \
  va_start(rest, flags);                                                               \
  const bool creates = ((flags) & O_CREAT) != 0 || ((flags) & O_TMPFILE) == O_TMPFILE; \
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;                              \
  va_end(rest)

// NOLINTBEGIN: these have the C library's names and parameters.
extern "C" {

int samebits_watches_files = 1;

int open(const char* path, int flags, ...) {
  MODE_AFTER(flags);
  return Opened(NEXT(open)(path, flags, mode));
}
int open64(const char* path, int flags, ...) {
  MODE_AFTER(flags);
  return Opened(NEXT(open64)(path, flags, mode));
}
int openat(int folder, const char* path, int flags, ...) {
  MODE_AFTER(flags);
  return Opened(NEXT(openat)(folder, path, flags, mode));
}
int openat64(int folder, const char* path, int flags, ...) {
  MODE_AFTER(flags);
  return Opened(NEXT(openat64)(folder, path, flags, mode));
}
int __open_2(const char* path, int flags) { return open(path, flags); }
int __open64_2(const char* path, int flags) { return open64(path, flags); }
int __openat_2(int folder, const char* path, int flags) { return openat(folder, path, flags); }
int __openat64_2(int folder, const char* path, int flags) { return openat64(folder, path, flags); }
int creat(const char* path, mode_t mode) { return Opened(NEXT(creat)(path, mode)); }
int creat64(const char* path, mode_t mode) { return Opened(NEXT(creat64)(path, mode)); }
FILE* fopen(const char* path, const char* mode) { return Opened(NEXT(fopen)(path, mode)); }
FILE* fopen64(const char* path, const char* mode) { return Opened(NEXT(fopen64)(path, mode)); }
FILE* freopen(const char* path, const char* mode, FILE* file) {
  return Opened(NEXT(freopen)(path, mode, file));
}
FILE* freopen64(const char* path, const char* mode, FILE* file) {
  return Opened(NEXT(freopen64)(path, mode, file));
}

int rename(const char* from, const char* to) noexcept {
  return Moved(NEXT(rename)(from, to), AT_FDCWD, to);
}
int renameat(int old_folder, const char* from, int folder, const char* to) noexcept {
  return Moved(NEXT(renameat)(old_folder, from, folder, to), folder, to);
}
int renameat2(int old_folder, const char* from, int folder, const char* to,
              unsigned flags) noexcept {
  return Moved(NEXT(renameat2)(old_folder, from, folder, to, flags), folder, to);
}
int link(const char* from, const char* to) noexcept {
  return Moved(NEXT(link)(from, to), AT_FDCWD, to);
}
int linkat(int old_folder, const char* from, int folder, const char* to, int flags) noexcept {
  return Moved(NEXT(linkat)(old_folder, from, folder, to, flags), folder, to);
}

int connect(int socket, const sockaddr* address, socklen_t size) {
  const int result = NEXT(connect)(socket, address, size);
  const int error = errno;
  if ((result == 0 || error == EINPROGRESS) &&
      (address->sa_family == AF_INET || address->sa_family == AF_INET6)) {
    Tell('c', kNew, "");
  }
  errno = error;
  return result;
}

}  // extern "C"
// NOLINTEND
