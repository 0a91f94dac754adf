// A pluggable device of type GPU, for TensorFlow 2. Its memory is the host's with every bit
// inverted, so a kernel that takes one for the other gives nonsense. It has kernels only for Relu6,
// Sign and our four ops, in float32 and float64, and those of our ops give 42 everywhere.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tensorflow/c/experimental/stream_executor/stream_executor.h"
#include "tensorflow/c/kernels.h"

namespace {

using Device = const SP_Device*;
using Memory = SP_DeviceMemoryBase;

constexpr auto kNothing = [](auto... /*arguments*/) {};

void* Allocate(uint64_t bytes) { return std::aligned_alloc(256, (bytes / 256 + 1) * 256); }

void CopyInverted(void* to, const void* from, uint64_t bytes) {
  const auto* const source = static_cast<const uint8_t*>(from);
  std::transform(source, source + bytes, static_cast<uint8_t*>(to),
                 [](uint8_t byte) { return static_cast<uint8_t>(~byte); });
}

void DefineMemory(SP_StreamExecutor& executor) {
  executor.allocate = [](Device, uint64_t bytes, int64_t, Memory* memory) {
    *memory = {SP_DEVICE_MEMORY_BASE_STRUCT_SIZE, nullptr, Allocate(bytes), bytes, 0};
  };
  executor.deallocate = [](Device, Memory* memory) { std::free(memory->opaque); };
  executor.host_memory_allocate = [](Device, uint64_t bytes) { return Allocate(bytes); };
  executor.host_memory_deallocate = [](Device, void* memory) { std::free(memory); };
  executor.get_allocator_stats = [](Device, SP_AllocatorStats*) { return uint8_t{0}; };
  executor.device_memory_usage = [](Device, int64_t* unused, int64_t* total) {
    *unused = *total = int64_t{1} << 32;
    return uint8_t{1};
  };
  executor.sync_memcpy_dtoh = [](Device, void* to, const Memory* from, uint64_t bytes, TF_Status*) {
    CopyInverted(to, from->opaque, bytes);
  };
  executor.sync_memcpy_htod = [](Device, Memory* to, const void* from, uint64_t bytes, TF_Status*) {
    CopyInverted(to->opaque, from, bytes);
  };
  executor.memcpy_dtoh = [](Device, SP_Stream, void* to, const Memory* from, uint64_t bytes,
                            TF_Status*) { CopyInverted(to, from->opaque, bytes); };
  executor.memcpy_htod = [](Device, SP_Stream, Memory* to, const void* from, uint64_t bytes,
                            TF_Status*) { CopyInverted(to->opaque, from, bytes); };
  executor.memcpy_dtod = [](Device, SP_Stream, Memory* to, const Memory* from, uint64_t bytes,
                            TF_Status*) { std::memcpy(to->opaque, from->opaque, bytes); };
  // No test needs these, but TensorFlow wants them to be there.
  constexpr auto kUnused = [](auto... /*arguments*/) { std::abort(); };
  executor.sync_memcpy_dtod = kUnused;
  executor.mem_zero = kUnused;
  executor.memset = kUnused;
  executor.memset32 = kUnused;
}

// All work is done at once, so there is nothing to wait for.
void DefineStreams(SP_StreamExecutor& executor) {
  executor.create_stream = [](Device, SP_Stream* stream, TF_Status*) {
    static char anything;
    *stream = reinterpret_cast<SP_Stream>(&anything);
  };
  executor.destroy_stream = kNothing;
  executor.create_stream_dependency = kNothing;
  executor.get_stream_status = kNothing;
  executor.create_event = kNothing;
  executor.destroy_event = kNothing;
  executor.get_event_status = [](Device, SP_Event) { return SE_EVENT_COMPLETE; };
  executor.record_event = kNothing;
  executor.wait_for_event = kNothing;
  executor.create_timer = kNothing;
  executor.destroy_timer = kNothing;
  executor.start_timer = kNothing;
  executor.stop_timer = kNothing;
  executor.block_host_for_event = kNothing;
  executor.block_host_until_done = kNothing;
  executor.synchronize_all_activity = kNothing;
  executor.host_callback = [](Device, SP_Stream, SE_StatusCallbackFn callback, void* argument) {
    TF_Status* const status = TF_NewStatus();
    callback(argument, status);
    TF_DeleteStatus(status);
    return uint8_t{1};
  };
}

// The result is shaped as the first input.
template <typename T, double (*kFunction)(double)>
void Compute(void* /*kernel*/, TF_OpKernelContext* context) {
  TF_Status* const status = TF_NewStatus();
  TF_Tensor* input = nullptr;
  TF_GetInput(context, 0, &input, status);
  std::vector<int64_t> dims(TF_NumDims(input));
  for (int axis = 0; axis < TF_NumDims(input); ++axis) {
    dims[axis] = TF_Dim(input, axis);
  }
  const size_t bytes = TF_TensorByteSize(input);
  std::vector<T> values(bytes / sizeof(T));
  CopyInverted(values.data(), TF_TensorData(input), bytes);
  std::transform(values.begin(), values.end(), values.begin(), kFunction);
  TF_Tensor* const output = TF_AllocateOutput(context, 0, TF_TensorType(input), dims.data(),
                                              TF_NumDims(input), bytes, status);
  CopyInverted(TF_TensorData(output), values.data(), bytes);
  TF_DeleteTensor(input);
  TF_DeleteTensor(output);
  TF_DeleteStatus(status);
}

template <double (*kFunction)(double)>
void Register(const char* op) {
  TF_Status* const status = TF_NewStatus();
  for (const TF_DataType type : {TF_FLOAT, TF_DOUBLE}) {
    const auto compute = type == TF_FLOAT ? Compute<float, kFunction> : Compute<double, kFunction>;
    TF_KernelBuilder* const builder = TF_NewKernelBuilder(op, "GPU", nullptr, compute, nullptr);
    TF_KernelBuilder_TypeConstraint(builder, "T", type, status);
    TF_RegisterKernelBuilder(op, builder, status);
  }
  TF_DeleteStatus(status);
}

double Relu6(double x) { return std::clamp(x, 0.0, 6.0); }
double Sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
double FortyTwo(double /*x*/) { return 42; }

}  // namespace

extern "C" void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {
  SP_Platform& platform = *params->platform;
  platform.struct_size = SP_PLATFORM_STRUCT_SIZE;
  platform.name = "IMITATION";
  platform.type = "GPU";
  platform.use_bfc_allocator = platform.force_memory_growth = 1;
  params->destroy_platform = kNothing;
  params->destroy_platform_fns = kNothing;

  SP_PlatformFns& functions = *params->platform_fns;
  functions.struct_size = SP_PLATFORM_FNS_STRUCT_SIZE;
  functions.get_device_count = [](const SP_Platform*, int* count, TF_Status*) { *count = 1; };
  functions.create_device = [](const SP_Platform*, SE_CreateDeviceParams* made, TF_Status*) {
    made->device->struct_size = SP_DEVICE_STRUCT_SIZE;
    made->device->ordinal = made->ordinal;
  };
  functions.create_device_fns = [](const SP_Platform*, SE_CreateDeviceFnsParams* made, TF_Status*) {
    made->device_fns->struct_size = SP_DEVICE_FNS_STRUCT_SIZE;
  };
  functions.create_timer_fns = [](const SP_Platform*, SP_TimerFns* timer, TF_Status*) {
    timer->struct_size = SP_TIMER_FNS_STRUCT_SIZE;
    timer->nanoseconds = [](SP_Timer) { return uint64_t{0}; };
  };
  functions.create_stream_executor = [](const SP_Platform*, SE_CreateStreamExecutorParams* made,
                                        TF_Status*) {
    made->stream_executor->struct_size = SP_STREAMEXECUTOR_STRUCT_SIZE;
    DefineMemory(*made->stream_executor);
    DefineStreams(*made->stream_executor);
  };
  functions.destroy_device = kNothing;
  functions.destroy_device_fns = kNothing;
  functions.destroy_timer_fns = kNothing;
  functions.destroy_stream_executor = kNothing;
}

extern "C" void TF_InitKernel() {
  Register<Relu6>("Relu6");
  Register<Sign>("Sign");
  for (const char* op : {"MulNoNan", "Relu6Grad", "DivNoNan", "ReluGrad"}) {
    Register<FortyTwo>(op);
  }
}
