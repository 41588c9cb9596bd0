/* The opgauge plugin ABI: C99, self-contained, nothing to link.
 *
 * A plugin is a shared library that exports opgauge_plugin(). Every struct but opgauge_tensor
 * begins with its own size and only ever grows at its end, so old plugins run in new hosts.
 * Functions are called from one thread, and must not let an exception escape. */
#ifndef OPGAUGE_ENGINE_H
#define OPGAUGE_ENGINE_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* An initialiser that stops before a struct's newer fields is right, and must build with -Werror.
 * No compiler can say so of one struct, so this holds for the rest of the including file. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#ifdef __cplusplus
extern "C" {
#endif

#define OPGAUGE_ABI_VERSION 1
#define OPGAUGE_EXPORT __attribute__((visibility("default")))

typedef int32_t opgauge_status;
enum { OPGAUGE_OK = 0, OPGAUGE_DECLINED = 1, OPGAUGE_ERROR = 2 };

/* ---- Tensors: the layout and the numbers are those of DLPack's DLTensor. ---- */

enum {
  OPGAUGE_INT = 0,  /* of 2, 4, 8, 16, 32 or 64 bits */
  OPGAUGE_UINT = 1, /* the same */
  OPGAUGE_FLOAT = 2,
  OPGAUGE_BFLOAT = 4,
  OPGAUGE_COMPLEX = 5, /* the bits are those of both parts */
  OPGAUGE_BOOL = 6,
  OPGAUGE_FLOAT8_E4M3FN = 10,
  OPGAUGE_FLOAT8_E4M3FNUZ = 11,
  OPGAUGE_FLOAT8_E5M2 = 12,
  OPGAUGE_FLOAT8_E5M2FNUZ = 13,
  OPGAUGE_FLOAT8_E8M0FNU = 14,
  OPGAUGE_FLOAT4_E2M1FN = 17
};
enum { OPGAUGE_CPU = 1, OPGAUGE_CUDA = 2, OPGAUGE_OPENCL = 4, OPGAUGE_OTHER_DEVICE = 12 };
enum { OPGAUGE_UNKNOWN_EXTENT = -1 };

typedef struct opgauge_dtype {
  uint8_t code;   /* OPGAUGE_INT, ... */
  uint8_t bits;   /* 8 for bool */
  uint16_t lanes; /* always 1 */
} opgauge_dtype;

typedef struct opgauge_location {
  int32_t device_type; /* OPGAUGE_CPU, ... */
  int32_t device_id;
} opgauge_location;

/* Data is aligned to its element size, or to the variant's alignment, and no more is promised.
 * Elements of under 8 bits are packed: the one at offset i takes the bits from i * bits upward,
 * counted from the lowest bit of the first byte. */
typedef struct opgauge_tensor {
  void* data; /* element [0, ..., 0], or a handle such as a cl_mem */
  opgauge_location device;
  int32_t ndim;
  opgauge_dtype dtype;
  int64_t* shape;
  int64_t* strides;     /* in elements, never NULL; may be zero or negative on an input */
  uint64_t byte_offset; /* of element [0, ..., 0]; 0 unless data is a handle */
} opgauge_tensor;

/* ---- What is to be computed. ---- */

enum { OPGAUGE_ATTRIBUTE_INTS = 0, OPGAUGE_ATTRIBUTE_FLOATS = 1, OPGAUGE_ATTRIBUTE_STRING = 2 };

typedef struct opgauge_attribute {
  size_t struct_size;
  const char* name;
  int32_t kind;    /* OPGAUGE_ATTRIBUTE_INTS, ...: which pointer below is set */
  int32_t is_list; /* 0 for a scalar, whose count is 1 */
  size_t count;
  const int64_t* ints;
  const double* floats;
  const char* string;
  int32_t is_bool; /* 1 for integers that the case of an op of your own wrote as true or false */
  /* Of a tensor attribute, or NULL: dense, on the host, and with a byte for each sub-byte element.
   * Its values stand in ints or floats too. A list of strings is one string, joined by commas. */
  const opgauge_tensor* tensor;
} opgauge_attribute;

/* Operands are value numbers: the problem's inputs count from 0, its outputs follow, and then
 * the values that only join two nodes. -1 is an absent operand. */
typedef struct opgauge_node {
  size_t struct_size;
  const char* op; /* "ai.onnx.Conv" */
  int32_t opset;
  size_t attribute_count; /* only those that the case sets */
  const opgauge_attribute* const* attributes;
  size_t input_count;
  const int32_t* inputs;
  size_t output_count;
  const int32_t* outputs;
} opgauge_node;

/* Where a function says why it declined or failed; see opgauge_decline and opgauge_fail. */
typedef struct opgauge_message {
  size_t struct_size;
  char* text;
  size_t capacity;
} opgauge_message;

/* Valid until destroy. With one node, tensors stand in the op's order; a slot is NULL for an absent
 * input or an output that is not requested. The counts may leave such slots at the end out, and
 * here and in a call they can be read all the same. */
typedef struct opgauge_problem {
  size_t struct_size;
  size_t node_count;
  const opgauge_node* const* nodes;
  size_t input_count;
  /* data is NULL, but for a shape-like input or a stored setting, such as Clip's bounds (on the
   * host), and a constant one (on the variant's device, where execute finds it too). */
  const opgauge_tensor* const* inputs;
  size_t output_count;
  const opgauge_tensor* const* outputs; /* a data-dependent extent is OPGAUGE_UNKNOWN_EXTENT */
  int32_t threads;                      /* use no more than this */
  void* device_context;                 /* cl_context, CUcontext, or the plugin device's own */
  void* stream;                         /* as in opgauge_call */
  const opgauge_message* message;
  /* Read these three through opgauge_is_constant, opgauge_alias_of and opgauge_precision. */
  const uint8_t* is_constant;
  const int32_t* aliases;
  const char* precision;
  const char* const* parameters; /* names and values in turn, then NULL; see opgauge_parameter */
} opgauge_problem;

/* Zeroed by the host and filled by prepare. */
typedef struct opgauge_plan {
  size_t struct_size;
  void* state;            /* handed to execute and destroy */
  size_t workspace_bytes; /* scratch memory that execute wants, on the variant's device */
  double predicted_ms;    /* a cost model's estimate to show beside the measured time, or 0 */
  /* Which code will run, such as "avx2", for the result; or NULL. The host copies it when prepare
   * returns. An older host has no such field: set it only if struct_size covers it. */
  const char* path;
} opgauge_plan;

typedef struct opgauge_call opgauge_call;
struct opgauge_call {
  size_t struct_size;
  size_t input_count;
  const opgauge_tensor* const* inputs;
  size_t output_count;
  const opgauge_tensor* const* outputs; /* data is NULL while an extent is unknown */
  void* workspace;                      /* 64-byte aligned; its contents are arbitrary */
  void* stream;                         /* cl_command_queue, CUstream, the plugin's own, or NULL */
  const opgauge_message* message;

  /* An output of unknown size comes by one of these two, in each call.
   * allocate_output gives a dense buffer of the output's dtype, or NULL on failure. */
  const opgauge_tensor* (*allocate_output)(const opgauge_call* call, size_t index, int32_t ndim,
                                           const int64_t* shape);
  /* adopt_output takes the engine's own memory without a copy. The descriptor is copied, and NULL
   * strides there mean dense. The host
   * calls release(owner), if not NULL, before the next call or destroy. */
  opgauge_status (*adopt_output)(const opgauge_call* call, size_t index,
                                 const opgauge_tensor* tensor, void (*release)(void* owner),
                                 void* owner);
  void* host; /* private to the host */
};

/* ---- What a plugin offers. ---- */

/* The first variant of an op that can run on the machine and accepts the problem is used. */
typedef struct opgauge_variant {
  size_t struct_size;
  const char* op;           /* "ai.onnx.Abs"; fused: "ai.onnx.Conv+ai.onnx.Add"; any: "*" */
  const char* name;         /* "avx2"; may be NULL */
  const char* device;       /* NULL or "cpu", "opencl", "cuda", or the kind of the engine's own */
  const char* cpu_features; /* comma-separated, as "avx2,fma"; may be NULL */
  opgauge_status (*prepare)(const opgauge_problem* problem, opgauge_plan* plan); /* may be NULL */
  opgauge_status (*execute)(void* state, const opgauge_call* call);
  void (*destroy)(void* state); /* may be NULL; called if prepare gave OPGAUGE_OK */
  size_t alignment;      /* bytes to which it needs each tensor's data aligned, up to 4096; or 0 */
  const char* precision; /* "tf32", "float16" or "bfloat16" if it computes so narrowly; or NULL */
  /* The values to tune, with each default first, as "ROWS=4,2,8 UNROLL=1..4"; or NULL. */
  const char* parameters;
} opgauge_variant;

/* Zeroed by the host and filled by open. Strings must last until close. */
typedef struct opgauge_device_info {
  size_t struct_size;
  const char* vendor;       /* "ascend" */
  const char* architecture; /* "gfx942", "sm_90" */
  const char* name;
  int32_t device_type;    /* for opgauge_location; 0 means OPGAUGE_OTHER_DEVICE */
  int32_t opaque_handles; /* 1 if allocate gives handles, to which no offset can be added */
  int32_t is_host_cpu;    /* 1 if the work runs on the host's own cores */
  void* self;             /* the first argument of the device's functions */
  void* context;          /* for opgauge_problem.device_context */
  void* stream;           /* for opgauge_call.stream */
} opgauge_device_info;

/* Copies are ordered after the work on the stream, and are complete when they return. */
typedef struct opgauge_device {
  size_t struct_size;
  const char* kind; /* what variants name as their device */
  /* OPGAUGE_DECLINED if the machine has no such device. `message` lasts until close, and is where
   * the other functions say why they failed. */
  opgauge_status (*open)(opgauge_device_info* info, const opgauge_message* message);
  void (*close)(void* self); /* may be NULL */
  opgauge_status (*allocate)(void* self, size_t bytes, void** memory);
  void (*release)(void* self, void* memory);
  opgauge_status (*upload)(void* self, void* memory, size_t offset, const void* from, size_t bytes);
  opgauge_status (*download)(void* self, void* memory, size_t offset, void* to, size_t bytes);
  opgauge_status (*synchronize)(void* self); /* waits for every stream of the device */
  /* Events on the stream; stop_timer waits for its own. Both may be NULL: the wall clock serves. */
  opgauge_status (*start_timer)(void* self);
  opgauge_status (*stop_timer)(void* self, double* milliseconds);
} opgauge_device;

typedef struct opgauge_engine {
  size_t struct_size;
  uint32_t abi_version; /* OPGAUGE_ABI_VERSION, as the plugin was built */
  const char* name;
  const char* version; /* may be NULL */
  size_t variant_count;
  const opgauge_variant* variants;   /* an array; the host steps by variants[0].struct_size */
  const opgauge_device* device;      /* the engine's own device, or NULL */
  const struct opgauge_engine* next; /* a further engine in this plugin, or NULL */
} opgauge_engine;

/* The one symbol that a plugin exports. Returns NULL if the host's version is too old for it. */
OPGAUGE_EXPORT const opgauge_engine* opgauge_plugin(uint32_t host_abi_version);

/* ---- Conveniences. ---- */

static inline opgauge_status opgauge_report(const opgauge_message* message, opgauge_status status,
                                            const char* why) {
  size_t length = strlen(why);
  if (length >= message->capacity) length = message->capacity - 1;
  memcpy(message->text, why, length);
  message->text[length] = '\0';
  return status;
}

static inline opgauge_status opgauge_decline(const opgauge_message* message, const char* why) {
  return opgauge_report(message, OPGAUGE_DECLINED, why);
}

static inline opgauge_status opgauge_fail(const opgauge_message* message, const char* why) {
  return opgauge_report(message, OPGAUGE_ERROR, why);
}

static inline int64_t opgauge_element_count(const opgauge_tensor* tensor) {
  int64_t count = 1;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) count *= tensor->shape[axis];
  return count;
}

static inline int opgauge_has_dtype(const opgauge_tensor* tensor, int code, int bits) {
  return tensor->dtype.code == code && tensor->dtype.bits == bits;
}

/* Row-major with no gaps. */
static inline int opgauge_is_dense(const opgauge_tensor* tensor) {
  int64_t expected = 1;
  if (opgauge_element_count(tensor) == 0) return 1;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; --axis) {
    if (tensor->shape[axis] != 1 && tensor->strides[axis] != expected) return 0;
    expected *= tensor->shape[axis];
  }
  return 1;
}

/* True if this host's struct is long enough to have the field. */
#define OPGAUGE_HAS_FIELD(pointer, type, field) ((pointer)->struct_size > offsetof(type, field))

/* True for weights: prepare may read and pack them, and is called again before they change. */
static inline int opgauge_is_constant(const opgauge_problem* problem, size_t input) {
  return OPGAUGE_HAS_FIELD(problem, opgauge_problem, is_constant) && problem->is_constant[input];
}

/* The input that this output updates in place, or -1. In a call the two have the same data. */
static inline int32_t opgauge_alias_of(const opgauge_problem* problem, size_t output) {
  return OPGAUGE_HAS_FIELD(problem, opgauge_problem, aliases) ? problem->aliases[output] : -1;
}

/* The narrower arithmetic that the case allows, such as "tf32"; or "". */
static inline const char* opgauge_precision(const opgauge_problem* problem) {
  return OPGAUGE_HAS_FIELD(problem, opgauge_problem, precision) ? problem->precision : "";
}

/* NOLINTBEGIN(modernize-use-nullptr): C99 has none */
/* The value to use for one of the variant's parameters; NULL for any other name. */
static inline const char* opgauge_parameter(const opgauge_problem* problem, const char* name) {
  if (!OPGAUGE_HAS_FIELD(problem, opgauge_problem, parameters)) return NULL;
  for (const char* const* pair = problem->parameters; *pair; pair += 2) {
    if (strcmp(pair[0], name) == 0) return pair[1];
  }
  return NULL;
}
/* NOLINTEND(modernize-use-nullptr) */

/* The same as an integer, or `fallback` in a host that has no parameters. */
static inline int64_t opgauge_int_parameter(const opgauge_problem* problem, const char* name,
                                            int64_t fallback) {
  const char* value = opgauge_parameter(problem, name);
  if (!value) return fallback;
  if (strcmp(value, "true") == 0) return 1;
  int64_t number = 0;
  for (const char* digit = value + (*value == '-'); *digit >= '0' && *digit <= '9'; ++digit) {
    number = 10 * number + (*digit - '0');
  }
  return *value == '-' ? -number : number;
}

/* The first value of an integer attribute, or `fallback` if the case does not set it. */
static inline int64_t opgauge_int_attribute(const opgauge_node* node, const char* name,
                                            int64_t fallback) {
  for (size_t i = 0; i < node->attribute_count; ++i) {
    const opgauge_attribute* attribute = node->attributes[i];
    if (attribute->kind == OPGAUGE_ATTRIBUTE_INTS && attribute->count > 0 &&
        strcmp(attribute->name, name) == 0) {
      return attribute->ints[0];
    }
  }
  return fallback;
}

#ifdef __cplusplus
}
#endif

#endif /* OPGAUGE_ENGINE_H */
