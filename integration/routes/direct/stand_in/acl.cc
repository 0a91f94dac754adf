// A stand-in for ACL that runs kernels on the simulator. What ACL refuses, it refuses with the
// same code. What ACL's reference forbids but ACL would let through, it aborts on.
//
// Device addresses cannot be dereferenced, and a kernel runs only when its stream is synchronised.
#include "acl/acl.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "integration/routes/direct/stand_in/controls.h"

namespace stand_in {
namespace {

// Each launch takes this long on the stand-in's clock.
constexpr float kLaunchMilliseconds = 0.25F;

struct Allocation {
  std::vector<uint8_t> bytes;
  int kernels = 0;       // queued or running
  bool haunted = false;  // by a kernel whose stream was destroyed by force
};

struct Task {
  Kernel kernel;
  std::vector<uint8_t*> tensors;
  void* event;  // instead of a kernel
};

struct Stream {
  aclrtContext context;
  std::vector<Task> tasks;
  float clock = 0;
};

struct Context {
  int32_t device;
  bool is_default;
};

struct State {
  Settings settings;
  Log log;
  pid_t pid = 0;
  int inits = 0;
  std::map<int32_t, std::pair<aclrtContext, int>> devices;  // default context, references
  std::map<aclrtContext, Context> contexts;
  std::map<aclrtStream, Stream> streams;
  std::map<aclrtEvent, std::optional<float>> events;
  std::map<const void*, Allocation> memory;
};

std::mutex mutex;
State state;
uintptr_t handles = 0;
thread_local aclrtContext current = nullptr;
thread_local aclError last_error = ACL_SUCCESS;
thread_local std::string recent_text;

void Require(bool holds, const char* rule) {
  if (!holds) {
    std::fprintf(stderr, "ACL stand-in: broken rule: %s\n", rule);
    std::abort();
  }
}

const struct ExitCheck {
  ~ExitCheck() { Require(state.pid != getpid() || state.inits == 0, "leave ACL before exit"); }
} kExitCheck;

// In the half of the address space that no process can touch, and never used twice.
void* NewHandle() { return reinterpret_cast<void*>((uintptr_t{0xDE} << 56U) + (++handles << 36U)); }
bool IsDeviceAddress(const void* address) {
  return reinterpret_cast<uintptr_t>(address) >> 56U == 0xDE;
}

Allocation& AllocationAt(const void* address) {
  Require(state.memory.count(address) != 0, "a device pointer comes from aclrtMalloc");
  return state.memory[address];
}

uint8_t* IdleBytes(const void* address, size_t count) {
  Allocation& allocation = AllocationAt(address);
  Require(allocation.kernels == 0 && !allocation.haunted, "synchronise before touching memory");
  Require(count <= allocation.bytes.size(), "stay inside the allocation");
  return allocation.bytes.data();
}

Stream& StreamHere(aclrtStream stream) {
  Require(state.streams.count(stream) != 0, "a stream exists");
  Require(state.streams[stream].context == current, "a stream is used in its own context");
  return state.streams[stream];
}

// One call into ACL, from its lock to its result.
class Call {
 public:
  explicit Call(const char* name) : name_(name), lock_(mutex) {
    Require(state.pid == 0 || state.pid == getpid(), "a forked child leaves ACL alone");
    Require(state.inits > 0 || name_ == "aclInit", "aclInit comes first");
    ++state.log.calls[name];
    if (--state.settings.fail_in == 0) {
      state.log.failed_call = name;
      result_ = Fail(ACL_ERROR_RT_INTERNAL_ERROR);
    }
  }

  aclError Fail(aclError code) {
    recent_text += "[stand-in text for " + name_ + "]";
    return last_error = result_ = code;
  }
  bool Fails() const { return result_ != ACL_SUCCESS; }
  bool FailsIf(bool refused, aclError code) {
    if (refused && !Fails()) {
      Fail(code);
    }
    return Fails();
  }
  bool LacksContext() {
    return FailsIf(state.contexts.count(current) == 0, ACL_ERROR_RT_CONTEXT_NULL);
  }
  bool LacksDevice(int64_t id) {
    return FailsIf(id < 0 || id >= state.settings.devices, ACL_ERROR_RT_INVALID_DEVICEID);
  }
  aclError result() const { return result_; }
  std::unique_lock<std::mutex>& lock() { return lock_; }

 private:
  std::string name_;
  std::unique_lock<std::mutex> lock_;
  aclError result_ = ACL_SUCCESS;
};

void Execute(Call& call, Stream& stream, const Task& task) {
  if (task.event != nullptr) {
    if (state.events.count(task.event) != 0) {  // It may be destroyed while it is queued.
      state.events[task.event] = stream.clock;
    }
    return;
  }
  std::vector<uint8_t*> tensors;
  tensors.reserve(task.tensors.size());
  for (const uint8_t* tensor : task.tensors) {
    tensors.push_back(AllocationAt(tensor).bytes.data());
  }
  call.lock().unlock();
  task.kernel(tensors);
  call.lock().lock();
  stream.clock += kLaunchMilliseconds;
}

}  // namespace

Settings& TheSettings() { return state.settings; }
Log& TheLog() { return state.log; }
void Reset() { state = {}; }

std::map<std::string, int> Held() {
  const std::map<std::string, size_t> all = {
      {"inits", state.inits},
      {"devices", state.devices.size()},
      {"contexts", state.contexts.size() - state.devices.size()},
      {"streams", state.streams.size()},
      {"events", state.events.size()},
      {"allocations", state.memory.size()}};
  std::map<std::string, int> held;
  for (const auto& [name, count] : all) {
    if (count != 0) {
      held[name] = static_cast<int>(count);
    }
  }
  return held;
}

void Enqueue(uint32_t cores, uint32_t dynamic_ub, void* stream,
             const std::vector<uint8_t*>& tensors, uint64_t ub_bytes, Kernel kernel) {
  Call call("launch");
  if (call.LacksContext() || state.settings.drops_launches) {
    return;
  }
  Require(cores >= 1 && cores <= state.settings.vector_cores, "launch on the cores there are");
  Require(dynamic_ub == 0, "a SIMD kernel asks for no dynamic unified buffer");
  Require(ub_bytes <= static_cast<uint64_t>(state.settings.ub_bytes), "stay inside the buffer");
  for (const uint8_t* tensor : tensors) {
    Require(!AllocationAt(tensor).haunted, "memory is not reused under a kernel that hangs");
    ++AllocationAt(tensor).kernels;
  }
  StreamHere(stream).tasks.push_back({std::move(kernel), tensors, nullptr});
  state.log.last_cores = cores;
  state.log.last_device = state.contexts[current].device;
}

}  // namespace stand_in

using stand_in::Call;
using stand_in::current;
using stand_in::NewHandle;
using stand_in::Require;
using stand_in::state;

// A call that releases something does so even when it is made to fail, so that what is still held
// afterwards is the caller's fault. The parameters' names are ours, not the vendor's.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

aclError aclInit(const char* /*config*/) {
  Call call("aclInit");
  if (call.Fails()) {
    return call.result();
  }
  if (const char* name = std::getenv("STAND_IN_SOC")) {
    state.settings.soc_name = name;
  }
  if (state.settings.soc_name == "crash") {
    std::raise(SIGSEGV);
  }
  state.pid = getpid();
  return ++state.inits == 1 ? ACL_SUCCESS : ACL_ERROR_REPEAT_INITIALIZE;
}

// There is no aclFinalize, so code that calls it does not link.
aclError aclFinalizeReference(uint64_t* /*references*/) {
  const Call call("aclFinalizeReference");
  --state.inits;
  Require(state.inits > 0 || state.devices.empty(), "reset the device before leaving ACL");
  return call.result();
}

const char* aclGetRecentErrMsg() {
  thread_local std::string handed_out;
  handed_out = std::exchange(stand_in::recent_text, "");
  return handed_out.empty() ? nullptr : handed_out.c_str();
}

aclError aclrtGetLastError(aclrtLastErrLevel /*level*/) {
  const Call call("aclrtGetLastError");
  return std::exchange(stand_in::last_error, ACL_SUCCESS);
}

const char* aclrtGetSocName() {
  const Call call("aclrtGetSocName");
  return call.Fails() ? nullptr : state.settings.soc_name.c_str();
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  Call call("aclrtGetDeviceCount");
  if (!call.FailsIf(state.settings.devices == 0, ACL_ERROR_RT_NO_DEVICE)) {
    *count = state.settings.devices;
  }
  return call.result();
}

aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t* value) {
  Call call("aclrtGetDeviceInfo");
  const std::map<aclrtDevAttr, int64_t> known = {
      {ACL_DEV_ATTR_VECTOR_CORE_NUM, state.settings.vector_cores},
      {ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE, state.settings.ub_bytes},
      {ACL_DEV_ATTR_L2_CACHE_SIZE, state.settings.l2_bytes}};
  if (!call.LacksDevice(device)) {
    *value = known.at(attribute);
  }
  return call.result();
}

aclError aclrtSetDevice(int32_t device) {
  Call call("aclrtSetDevice");
  if (!call.LacksDevice(device)) {
    auto& [context, references] = state.devices[device];
    if (references++ == 0) {
      context = NewHandle();
      state.contexts[context] = {device, true};
    }
    current = context;
  }
  return call.result();
}

aclError aclrtResetDevice(int32_t device) {
  const Call call("aclrtResetDevice");
  Require(state.devices.count(device) != 0, "reset only a device that was set");
  if (--state.devices[device].second == 0) {
    state.contexts.erase(state.devices[device].first);
    state.devices.erase(device);
    for (const auto& [handle, context] : state.contexts) {
      Require(context.device != device, "destroy contexts before the reset");
    }
  }
  return call.result();
}

aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
  Call call("aclrtCreateContext");
  if (!call.LacksDevice(device)) {
    current = *context = NewHandle();
    state.contexts[current] = {device, false};
  }
  return call.result();
}

aclError aclrtDestroyContext(aclrtContext context) {
  const Call call("aclrtDestroyContext");
  Require(state.contexts.count(context) != 0 && !state.contexts[context].is_default,
          "destroy only a context that was created");
  state.contexts.erase(context);
  return call.result();
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  Call call("aclrtSetCurrentContext");
  if (!call.FailsIf(state.contexts.count(context) == 0, ACL_ERROR_RT_CONTEXT_NULL)) {
    current = context;
  }
  return call.result();
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  Call call("aclrtGetCurrentContext");
  if (!call.LacksContext()) {
    *context = current;
  }
  return call.result();
}

aclError aclrtCreateStream(aclrtStream* stream) {
  Call call("aclrtCreateStream");
  if (!call.LacksContext()) {
    *stream = NewHandle();
    state.streams[*stream].context = current;
  }
  return call.result();
}

aclError aclrtDestroyStream(aclrtStream stream) {
  const Call call("aclrtDestroyStream");
  Require(stand_in::StreamHere(stream).tasks.empty(), "synchronise before destroying a stream");
  state.streams.erase(stream);
  return call.result();
}

aclError aclrtDestroyStreamForce(aclrtStream stream) {
  const Call call("aclrtDestroyStreamForce");
  for (const stand_in::Task& task : stand_in::StreamHere(stream).tasks) {
    for (const uint8_t* tensor : task.tensors) {
      --stand_in::AllocationAt(tensor).kernels;
      stand_in::AllocationAt(tensor).haunted = true;
    }
  }
  state.streams.erase(stream);
  return call.result();
}

// When it is made to fail, the kernels end without a result, as after a fault.
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream handle, int32_t timeout) {
  Call call("aclrtSynchronizeStreamWithTimeout");
  Require(timeout == -1 || timeout > 0, "a timeout is positive or -1");
  stand_in::Stream& stream = stand_in::StreamHere(handle);
  if (state.settings.hangs) {
    return call.Fail(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT);
  }
  for (const stand_in::Task& task : std::exchange(stream.tasks, {})) {
    if (!call.Fails()) {
      stand_in::Execute(call, stream, task);
    }
    for (const uint8_t* tensor : task.tensors) {
      --stand_in::AllocationAt(tensor).kernels;
    }
  }
  return call.result();
}

aclError aclrtMalloc(void** address, size_t size, aclrtMemMallocPolicy /*policy*/) {
  Call call("aclrtMalloc");
  uint64_t used = size;
  for (const auto& [handle, allocation] : state.memory) {
    used += allocation.bytes.size();
  }
  if (!call.LacksContext() && !call.FailsIf(size == 0, ACL_ERROR_INVALID_PARAM) &&
      !call.FailsIf(used > state.settings.memory_bytes, ACL_ERROR_RT_MEMORY_ALLOCATION)) {
    *address = NewHandle();
    state.memory[*address].bytes.assign(size, 0xCD);
  }
  return call.result();
}

aclError aclrtFree(void* address) {
  const Call call("aclrtFree");
  Require(state.contexts.count(current) != 0, "free in a context");
  Require(stand_in::AllocationAt(address).kernels == 0, "synchronise before freeing");
  state.memory.erase(address);
  return call.result();
}

aclError aclrtMemset(void* address, size_t room, int32_t value, size_t count) {
  Call call("aclrtMemset");
  if (!call.LacksContext() && !call.FailsIf(count > room, ACL_ERROR_RT_PARAM_INVALID)) {
    std::memset(stand_in::IdleBytes(address, room), value, count);
  }
  return call.result();
}

aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t count, aclrtMemcpyKind kind) {
  Call call("aclrtMemcpy");
  Require(count != 0, "copy at least one byte");
  if (call.LacksContext() || call.FailsIf(count > room, ACL_ERROR_RT_PARAM_INVALID)) {
    return call.result();
  }
  const bool inward = kind == ACL_MEMCPY_HOST_TO_DEVICE;
  Require(inward || kind == ACL_MEMCPY_DEVICE_TO_HOST, "copy between host and device");
  Require(!stand_in::IsDeviceAddress(inward ? from : to), "a host pointer is on the host");
  std::memcpy(inward ? stand_in::IdleBytes(to, room) : to,
              inward ? from : stand_in::IdleBytes(from, count), count);
  return ACL_SUCCESS;
}

aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) {
  Call call("aclrtCreateEventExWithFlag");
  Require((flag & ACL_EVENT_TIME_LINE) != 0, "an event for timing has a time line");
  if (!call.LacksContext()) {
    *event = NewHandle();
    state.events[*event] = std::nullopt;
  }
  return call.result();
}

aclError aclrtDestroyEvent(aclrtEvent event) {
  const Call call("aclrtDestroyEvent");
  Require(state.events.erase(event) == 1, "an event exists");
  return call.result();
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
  Call call("aclrtRecordEvent");
  if (!call.LacksContext()) {
    state.events.at(event).reset();
    stand_in::StreamHere(stream).tasks.push_back({nullptr, {}, event});
  }
  return call.result();
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
  const Call call("aclrtEventElapsedTime");
  Require(state.events.at(start) && state.events.at(end), "synchronise before reading events");
  if (!call.Fails()) {
    *milliseconds = *state.events[end] - *state.events[start];
  }
  return call.result();
}

#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
