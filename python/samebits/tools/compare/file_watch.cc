// `samebits compare` preloads this into every process of a run. Before a process changes a file or
// starts a program, and once it has connected, it tells watch.py, and waits for its answer.
//
// It uses nothing of the C++ library, because a program may need another version of that.
#undef _FORTIFY_SOURCE  // which would define some of the functions below in the headers
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>
#include <utime.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

// The C library's own function of that name, which ours takes the place of.
#define NEXT(name) reinterpret_cast<decltype(&::name)>(dlsym(RTLD_NEXT, #name))

namespace {

constexpr char kSetting[] = "WATCH_FILES_FOR_SAMEBITS";
// It is read at load time, because the program may change its environment later. Its first letter
// is F in the first run.
sockaddr_un watch = {AF_UNIX, ""};
// Of the logs that a later run sees as copies: each inode's number modulo 4096, between spaces.
const char* shared_logs = nullptr;

__attribute__((constructor)) void Start() {
  const char* setting = getenv(kSetting);
  const char* logs = getenv("SHARED_LOGS_FOR_SAMEBITS");
  shared_logs = logs != nullptr && *logs != 0 ? strdup(logs) : nullptr;
  snprintf(watch.sun_path + 1, sizeof(watch.sun_path) - 1, "%s", setting != nullptr ? setting : "");
}

struct Text {
  char text[2 * PATH_MAX] = "";
};

Text Absolute(const char* path, int folder = AT_FDCWD) {
  Text absolute;
  char link[32];
  snprintf(link, sizeof(link), folder == AT_FDCWD ? "/proc/self/cwd" : "/proc/self/fd/%d", folder);
  if (path != nullptr && (*path == '/' || readlink(link, absolute.text, PATH_MAX) > 0)) {
    snprintf(strchr(absolute.text, 0), PATH_MAX, *path == '/' ? "%s" : "/%s", path);
  }
  return absolute;
}

// Whether to go on. Without an answer, only the first run does. `answer` is + and then perhaps a
// path to use in place of the first.
bool Ask(const char* kind, const char* first, const char* second = "", Text&& answer = Text()) {
  const int error = errno;
  iovec parts[] = {{const_cast<char*>(kind), strlen(kind) + 1},
                   {const_cast<char*>(first), strlen(first) + 1},
                   {const_cast<char*>(second), strlen(second)}};
  const msghdr question = {nullptr, 0, parts, 3, nullptr, 0, 0};
  const int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  const auto* address = reinterpret_cast<sockaddr*>(&watch);
  if (TEMP_FAILURE_RETRY(NEXT(connect)(line, address, sizeof(watch))) == 0 &&
      TEMP_FAILURE_RETRY(sendmsg(line, &question, MSG_NOSIGNAL)) > 0) {
    TEMP_FAILURE_RETRY(recv(line, answer.text, PATH_MAX, 0));
  }
  close(line);
  const bool goes_on = answer.text[0] == '+' || watch.sun_path[1] == 'F' || watch.sun_path[1] == 0;
  errno = goes_on ? error : EPERM;
  return goes_on;
}

bool MayBeASharedLog(int folder, const char* path, int flags) {
  struct stat status;
  char number[16];
  return shared_logs != nullptr && syscall(SYS_newfstatat, folder, path, &status, flags) == 0 &&
         S_ISREG(status.st_mode) && *path != 0 &&
         snprintf(number, sizeof(number), " %d ", static_cast<int>(status.st_ino % 4096)) > 0 &&
         strstr(shared_logs, number) != nullptr;
}

// Makes the call on that path, or on the one that the answer gives in its place.
template <typename Result, typename Call>
Result OnceAsked(const char* kind, int folder, const char* path, Result refusal, Call call) {
  Text answer;
  if (!Ask(kind, Absolute(path, folder).text, "", static_cast<Text&&>(answer))) {
    return refusal;
  }
  return call(answer.text[1] != 0 ? answer.text + 1 : path);
}

template <typename Result, typename Call>
Result Open(int folder, const char* path, int flags, Result refusal, Call call) {
  const bool reads = (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY;
  if ((flags & O_DIRECTORY) != 0 || (reads && !MayBeASharedLog(folder, path, 0))) {
    return call(path);
  }
  const bool appends = (flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_EXCL)) == (O_WRONLY | O_APPEND);
  const char* const change = appends ? "append" : "write";
  return OnceAsked(reads ? "read" : change, folder, path, refusal, call);
}

// It makes the system call itself, because the C library's name for this differs by version.
int Stat(int folder, const char* path, void* status, int flags) {
  const auto call = [&](const char* which) {
    return static_cast<int>(syscall(SYS_newfstatat, folder, which, status, flags));
  };
  return MayBeASharedLog(folder, path, flags) ? OnceAsked("read", folder, path, -1, call)
                                              : call(path);
}

int FlagsOf(const char* mode) {
  const int access = strchr(mode, '+') != nullptr ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
  return access | (*mode == 'a' ? O_APPEND : 0);
}

// `searches` is for the functions that look along PATH.
bool MayStart(const char* path, char* const* environment, bool searches = false) {
  int found = 0;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* one = *environment;
    found |= strncmp(one, kSetting, sizeof(kSetting) - 1) == 0 ? 1 : 0;
    found |= strstr(one, "LD_PRELOAD=") == one && strstr(one, "/file_watch.so") != nullptr ? 2 : 0;
  }
  const char* folders = searches && strchr(path, '/') == nullptr ? getenv("PATH") : nullptr;
  return Ask(found == 3 ? "start" : "start unwatched",
             folders != nullptr ? path : Absolute(path).text, folders != nullptr ? folders : "");
}

bool TellOfPort(const char* kind, const sockaddr* address) {
  char host[NI_MAXHOST];
  char port[NI_MAXSERV];
  return (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
         getnameinfo(address, sizeof(sockaddr_storage), host, sizeof(host), port, sizeof(port),
                     NI_NUMERICHOST | NI_NUMERICSERV) != 0 ||
         Ask(kind, host, port);
}

void TellOfListener(int socket) {
  sockaddr_storage address = {};
  socklen_t size = sizeof(address);
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0) {
    TellOfPort("listen", reinterpret_cast<sockaddr*>(&address));
  }
}

}  // namespace

// NOLINTBEGIN: these have the C library's names and parameters.
// clang-format off
using Path = const char*;
using Words = char* const*;
#define ALSO_64(define, name, ...) define(name, __VA_ARGS__) define(name##64, __VA_ARGS__)
#define LIST(...) __VA_ARGS__
#define OPEN(name, folder, parameter, argument) \
  int name(LIST parameter Path path, int flags, ...) { \
    va_list rest; \
    va_start(rest, flags); \
    const mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0; \
    va_end(rest); \
    return Open(folder, path, flags, -1, [&](Path p) { return NEXT(name)(LIST argument p, flags, mode); }); \
  } \
  int __##name##_2(LIST parameter Path path, int flags) { return name(LIST argument path, flags); }
#define FOPEN(name, parameter, argument) \
  FILE* name(Path path, Path mode LIST parameter) { \
    return Open<FILE*>(AT_FDCWD, path, FlagsOf(mode), nullptr, [&](Path p) { return NEXT(name)(p, mode LIST argument); }); \
  }
#define STAT(name, parameters, arguments) \
  int Our##name parameters __asm__(#name); \
  int Our##name parameters { return Stat arguments; }
#define IF(name, may, parameters, arguments) int name parameters { return may ? NEXT(name) arguments : -1; }
#define TEMPORARY(name, parameters, arguments) \
  int name parameters { const int file = NAME(a) ? NEXT(name) arguments : -1; return file >= 0 && !Ask("made", Absolute(a).text) ? -1 : file; }
#define NAME(...) Ask("name", Absolute(__VA_ARGS__).text)
#define WRITE(...) Ask("write", Absolute(__VA_ARGS__).text)
#define MOVE(a, b) Ask("move", Absolute a.text, Absolute b.text)
#define LINK(a, b) (WRITE a && NAME b)
#define EXECL(name, then) \
  int name(Path a, Path first, ...) { \
    char* words[4096] = {const_cast<char*>(first)}; \
    va_list rest; \
    va_start(rest, first); \
    for (int i = 0; i < 4094 && words[i] != nullptr; ++i) words[i + 1] = va_arg(rest, char*); \
    return then; \
  }

extern "C" {
ALSO_64(OPEN, open, AT_FDCWD, (), ())
ALSO_64(OPEN, openat, at, (int at,), (at,))
ALSO_64(FOPEN, fopen, (), ())
ALSO_64(FOPEN, freopen, (, FILE* file), (, file))
ALSO_64(STAT, stat, (Path a, void* s), (AT_FDCWD, a, s, 0))
ALSO_64(STAT, __xstat, (int, Path a, void* s), (AT_FDCWD, a, s, 0))
ALSO_64(STAT, fstatat, (int at, Path a, void* s, int f), (at, a, s, f))
ALSO_64(STAT, __fxstatat, (int, int at, Path a, void* s, int f), (at, a, s, f))
ALSO_64(IF, creat, WRITE(a), (Path a, mode_t m), (a, m))
ALSO_64(IF, truncate, WRITE(a), (Path a, off_t n), (a, n))
ALSO_64(TEMPORARY, mkstemp, (char* a), (a))
ALSO_64(TEMPORARY, mkostemp, (char* a, int f), (a, f))
ALSO_64(TEMPORARY, mkstemps, (char* a, int n), (a, n))
ALSO_64(TEMPORARY, mkostemps, (char* a, int n, int f), (a, n, f))
char* mkdtemp(char* a) { return NAME(a) && NEXT(mkdtemp)(a) && Ask("made", Absolute(a).text) ? a : nullptr; }
IF(chmod, WRITE(a), (Path a, mode_t m), (a, m))
IF(fchmodat, WRITE(a, at), (int at, Path a, mode_t m, int f), (at, a, m, f))
IF(chown, WRITE(a), (Path a, uid_t u, gid_t g), (a, u, g))
IF(fchownat, WRITE(a, at), (int at, Path a, uid_t u, gid_t g, int f), (at, a, u, g, f))
IF(utime, WRITE(a), (Path a, const utimbuf* t), (a, t))
IF(utimes, WRITE(a), (Path a, const timeval t[2]), (a, t))
IF(utimensat, WRITE(a, at), (int at, Path a, const timespec t[2], int f), (at, a, t, f))
IF(mkdir, NAME(a), (Path a, mode_t m), (a, m))
IF(mkdirat, NAME(a, at), (int at, Path a, mode_t m), (at, a, m))
IF(rmdir, NAME(a), (Path a), (a))
IF(remove, NAME(a), (Path a), (a))
IF(unlink, NAME(a), (Path a), (a))
IF(unlinkat, NAME(a, at), (int at, Path a, int f), (at, a, f))
IF(symlink, NAME(b), (Path a, Path b), (a, b))
IF(symlinkat, NAME(b, to), (Path a, int to, Path b), (a, to, b))
IF(link, LINK((a), (b)), (Path a, Path b), (a, b))
IF(linkat, LINK((a, at), (b, to)), (int at, Path a, int to, Path b, int f), (at, a, to, b, f))
IF(rename, MOVE((a), (b)), (Path a, Path b), (a, b))
IF(renameat, MOVE((a, at), (b, to)), (int at, Path a, int to, Path b), (at, a, to, b))
IF(renameat2, MOVE((a, at), (b, to)), (int at, Path a, int to, Path b, unsigned f), (at, a, to, b, f))
IF(execve, MayStart(a, e), (Path a, Words w, Words e), (a, w, e))
IF(execvpe, MayStart(a, e, true), (Path a, Words w, Words e), (a, w, e))
IF(fexecve, MayStart(Absolute("", at).text, e), (int at, Words w, Words e), (at, w, e))
IF(system, MayStart("/bin/sh", environ), (Path a), (a))
int execv(Path a, Words w) { return execve(a, w, environ); }
int execvp(Path a, Words w) { return execvpe(a, w, environ); }
EXECL(execl, execv(a, words))
EXECL(execlp, execvp(a, words))
EXECL(execle, execve(a, words, va_arg(rest, Words)))
#define SPAWN(name, searches) \
  int name(pid_t* p, Path a, const posix_spawn_file_actions_t* f, const posix_spawnattr_t* t, Words w, Words e) { \
    return MayStart(a, e, searches) ? NEXT(name)(p, a, f, t, w, e) : EPERM; \
  }
SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)
FILE* popen(Path a, Path mode) { return MayStart("/bin/sh", environ) ? NEXT(popen)(a, mode) : nullptr; }
// clang-format on

int connect(int socket, const sockaddr* address, socklen_t size) {
  const int result = NEXT(connect)(socket, address, size);
  int type = 0;
  socklen_t length = sizeof(type);
  if ((result != 0 && errno != EINPROGRESS) ||
      getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &length) != 0 || type != SOCK_STREAM) {
    return result;
  }
  const int error = errno;
  sockaddr peer;
  length = sizeof(peer);
  const char* kind = getpeername(socket, &peer, &length) == 0 ? "connect" : "try to connect";
  errno = error;
  return TellOfPort(kind, address) ? result : -1;
}

// The port is told before a client can reach it, and again since listening may choose it.
int listen(int socket, int backlog) {
  TellOfListener(socket);
  const int result = NEXT(listen)(socket, backlog);
  TellOfListener(socket);
  return result;
}
}  // extern "C"
// NOLINTEND
