/* The C interface of the kernel library: everything that TensorFlow's glue and Python may call.
 * It is private to one build of samebits. Every function is thread safe and none throws. */
#ifndef KERNELS_RUNTIME_SAMEBITS_H_
#define KERNELS_RUNTIME_SAMEBITS_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SAMEBITS_API __attribute__((visibility("default")))

enum SamebitsStatus {
  SAMEBITS_OK,
  SAMEBITS_INVALID_ARGUMENT,
  SAMEBITS_OUT_OF_MEMORY,
  SAMEBITS_UNAVAILABLE,    /* the backend cannot be reached */
  SAMEBITS_KERNEL_FAILURE, /* a violation of the checked simulator, or a fault on the device */
};

enum SamebitsDType { SAMEBITS_FLOAT32, SAMEBITS_FLOAT16, SAMEBITS_BFLOAT16, SAMEBITS_INT32 };
enum SamebitsSemantics { SAMEBITS_TENSORFLOW, SAMEBITS_CANN, SAMEBITS_XLA };
enum SamebitsBackend { SAMEBITS_SIM, SAMEBITS_SIM_CHECKED, SAMEBITS_NPU };

/* Filled when a function returns anything but SAMEBITS_OK. */
typedef struct SamebitsError {
  char message[1024];
} SamebitsError;

typedef struct SamebitsOp {
  const char* name; /* TensorFlow's names, here and for the tensors */
  const char* inputs[2];
  const char* output;
  uint32_t dtypes;      /* bit n stands for SamebitsDType n */
  int32_t broadcasts;   /* 0: the second input is shaped as the first, or as [1] or [] */
  int32_t is_default;   /* 0: TensorFlow's op is taken over only on request */
  int32_t is_gate;      /* 0: XLA's rules for it are TensorFlow's */
  int32_t may_be_fused; /* by CANN, into a form that hides NaN */
} SamebitsOp;

typedef struct SamebitsInput {
  const void* data; /* host memory, contiguous, of any alignment */
  const int64_t* dims;
  int32_t rank;
} SamebitsInput;

/* The chip to simulate. All zeros stands for the 64-core Ascend 950. */
typedef struct SamebitsChip {
  uint64_t ub_bytes;
  uint64_t l2_bytes;
  uint32_t vector_cores;
} SamebitsChip;

typedef void (*SamebitsWork)(void* argument, int64_t begin, int64_t end);

/* The caller's threads. parallel_for covers [0, count) with calls of work, and returns when all
 * are done; one unit moves about unit_bytes. Null means the calling thread alone. */
typedef struct SamebitsThreads {
  void (*parallel_for)(void* pool, int64_t count, int64_t unit_bytes, SamebitsWork work,
                       void* argument);
  void* pool;
} SamebitsThreads;

typedef struct SamebitsCall {
  int32_t op; /* an index for samebits_op */
  int32_t dtype;
  int32_t semantics;
  int32_t backend;
  SamebitsInput inputs[2];
  void* output; /* may be an input that has the output's shape */
  SamebitsChip chip;
  SamebitsThreads threads;
} SamebitsCall;

/* Returns 0 past the last op. */
SAMEBITS_API int samebits_op(int32_t index, SamebitsOp* op);

/* Reads the call's op and shapes, in which -1 is an unknown dimension.
 * `dims` needs room for the larger of the two ranks. */
SAMEBITS_API int samebits_output_shape(const SamebitsCall* call, int64_t* dims, int32_t* rank,
                                       SamebitsError* error);

SAMEBITS_API int samebits_run(const SamebitsCall* call, SamebitsError* error);

typedef struct SamebitsConditions {
  int32_t is_950dt; /* or else the 950PR */
  int32_t inputs_in_l2;
  int32_t cache_hints; /* 0 shows what the kernel would take without them */
} SamebitsConditions;

typedef struct SamebitsPrediction {
  double seconds;
  /* For any kernel: see sim::Bounds. */
  double rated_seconds;
  double memory_limit_seconds;
  double floor_seconds;
  double tiling_bytes; /* Fetching them is not in `seconds`: no figure for it is published. */
} SamebitsPrediction;

/* What the timing model expects of this call on a 950. It needs no memory and no backend. */
SAMEBITS_API int samebits_predict(const SamebitsCall* call, const SamebitsConditions* conditions,
                                  SamebitsPrediction* prediction, SamebitsError* error);

/* The same for the vendor's design (kernels/baseline), and a run of that on the checked simulator.
 * They refuse an op or a shape that it does not cover. */
SAMEBITS_API int samebits_predict_baseline(const SamebitsCall* call,
                                           const SamebitsConditions* conditions,
                                           SamebitsPrediction* prediction, SamebitsError* error);
SAMEBITS_API int samebits_run_baseline(const SamebitsCall* call, SamebitsError* error);

/* The audit, in kernels/audit. `table` is that of the run's `folder`, mapped. Each further start
 * adds a table, and all of them count every call. A table may be freed only after a stop that
 * returns 1; 0 means that another thread may still be writing to it. */
SAMEBITS_API int32_t samebits_audit_table_bytes(void);
SAMEBITS_API void samebits_audit_start(void* table, const char* folder);
SAMEBITS_API int32_t samebits_audit_stop(const void* table);
SAMEBITS_API int32_t samebits_audit_is_on(void);

/* See audit/news.h. The flag is a pointer, which is null while there is no news. Taking gives
 * records as in the log of events, which last until this thread takes again. */
SAMEBITS_API const void* samebits_audit_news_flag(void);
SAMEBITS_API const char* samebits_audit_take_news(uint64_t* size);

/* The glue's own news, on the trails of NaNs and infinities. `detail` is JSON. */
enum { SAMEBITS_NEW_SOURCE = -2, SAMEBITS_SOURCE_HAS_GONE = -3, SAMEBITS_NAN_HAS_REACHED = -4 };
SAMEBITS_API void samebits_audit_announce(int32_t what, uint64_t key, const char* op,
                                          const char* detail, const char* node);

/* Grows each time that Python takes the news. It is never 0. */
SAMEBITS_API uint64_t samebits_audit_edition(void);

/* Notes that a variable has taken a computed NaN, or what may be an overflow. */
SAMEBITS_API void samebits_audit_variable_is_not_finite(void);

typedef struct SamebitsFloats {
  const void* data;
  uint64_t elements;
  int32_t bits; /* 16, 32 or 64 */
  int32_t fraction_bits;
} SamebitsFloats;

SAMEBITS_API int32_t samebits_are_finite(const SamebitsFloats* floats, SamebitsThreads threads);

/* As it is stored, with its bias. */
SAMEBITS_API int32_t samebits_largest_exponent(const SamebitsFloats* floats,
                                               SamebitsThreads threads);

/* Gives each element 0 if it is finite, and else one of these. */
enum { SAMEBITS_MINUS_INFINITY = 1, SAMEBITS_NAN, SAMEBITS_PLUS_INFINITY };
SAMEBITS_API void samebits_classify(const SamebitsFloats* floats, uint8_t* classes);

/* What the audit may ask about the NaNs and infinities in a call's inputs: where those that reach
 * an element of the result began, as JSON, and whether they began as overflows of float16. */
typedef struct SamebitsTrails {
  const char* (*sources_at)(void* self, uint64_t element);
  int32_t (*has_an_overflow_at)(void* self, uint64_t element);
  int32_t (*has_only_overflows)(void* self);
  void* self;
} SamebitsTrails;

/* A call of a floating-point op that we do not take over. */
typedef struct SamebitsOtherCall {
  const char* op;
  const char* node;
  int32_t dtype;
  int32_t input_count;
  SamebitsThreads threads;
  SamebitsInput inputs[3];
} SamebitsOtherCall;

/* Counts the call for the audits that watch other ops. Returns 1 if it has unusual values. Then,
 * once TensorFlow has accepted its shapes, examine it, with its inputs as they were. */
SAMEBITS_API int32_t samebits_audit_other_call(const SamebitsOtherCall* call);
SAMEBITS_API void samebits_audit_examine_other_call(const SamebitsOtherCall* call);

/* Notes that a graph which is about to run has a floating-point node of this op. */
SAMEBITS_API void samebits_audit_node_type(const char* type);

/* Counts a node of such a graph that is not of our ops, once for each name. */
SAMEBITS_API void samebits_audit_other_node(const char* node);

/* Whether an audit tests the inputs of that op for a condition. */
SAMEBITS_API int32_t samebits_audit_watches(const char* op);

/* Notes where CANN's rules differ from those of `baseline` in this call, if an audit has started.
 * Call it before samebits_run, which may overwrite an input. Eager calls have no names of their
 * own, so they are told apart by their shapes. `trails` may be null. */
SAMEBITS_API void samebits_audit(const SamebitsCall* call, int32_t baseline, const char* node,
                                 int32_t is_eager, const SamebitsTrails* trails);

/* Notes that a graph has this node of that op. If it never runs, the report names it. */
SAMEBITS_API void samebits_audit_expect(int32_t op, const char* node);

/* These note a node that the audit cannot judge, and other work that is missed. */
enum { SAMEBITS_NO_OP = 255 }; /* for a node that is of none of our ops */
SAMEBITS_API void samebits_audit_escape(int32_t op, const char* node, const char* reason);
SAMEBITS_API void samebits_audit_gap(const char* reason);

/* Adds atomically, for a counter that threads or processes share. */
SAMEBITS_API void samebits_add(uint64_t* counter, uint64_t count);

/* The NPU that the direct route has opened: see npu/npu.h. */
typedef struct SamebitsNpu {
  SamebitsChip chip;
  int32_t device_id;
  char soc_name[128];
} SamebitsNpu;

/* Gives SAMEBITS_NPU its implementation, which is a library of its own because it links CANN. */
typedef int (*SamebitsNpuRun)(const SamebitsCall* call, SamebitsError* error);
SAMEBITS_API void samebits_attach_npu(SamebitsNpuRun run);

/* The host instructions that the simulator uses: "avx512", "avx2" or "portable". Setting fails if
 * this processor lacks them. */
SAMEBITS_API const char* samebits_sim_isa(void);
SAMEBITS_API int samebits_set_sim_isa(const char* name, SamebitsError* error);

/* The sizes of the structs that Python mirrors, in the order of MIRRORS in structs.py. */
SAMEBITS_API const uint64_t* samebits_struct_sizes(void);

#ifdef __cplusplus
}
#endif

#endif /* KERNELS_RUNTIME_SAMEBITS_H_ */
