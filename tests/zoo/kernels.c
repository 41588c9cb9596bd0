/* The zoo's kernels in C, for float32. in_c.py gives their kinds and cases. */
#include <math.h>
#include <opgauge/engine.h>
#include <string.h>

enum bug { none, tail_lanes, unclamped, pitch, reads_output, offset32, grid16, drops_nan, packed };

/* Within 3e-7 of exp(x), for x <= 0. */
static float fast_exp(float x, enum bug bug) {
  if (bug != unclamped && x < -87) return x < -104 ? 0 : expf(x);
  const float power = rintf(x * 1.44269504f);
  const float r = x - power * 0.693359375f + power * 2.12194440e-4f;
  const float tail = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r / 720));
  const uint32_t bits = (uint32_t)(lrintf(power) + 127) << 23;
  float scale = 0;
  memcpy(&scale, &bits, sizeof scale);
  return scale * (1 + r * (1 + r * (0.5f + r * tail)));
}

static void softmax(const opgauge_tensor* input, const opgauge_tensor* output, enum bug bug) {
  const int64_t columns = input->shape[1];
  for (int64_t row = 0; row < input->shape[0]; ++row) {
    const float* x = (const float*)input->data + row * (bug == pitch ? columns : input->strides[0]);
    float* y = (float*)output->data + row * output->strides[0];
    float top = bug == tail_lanes && columns % 8 != 0 ? 0 : -INFINITY;
    for (int64_t i = 0; i < columns; ++i) top = fmaxf(top, x[i]);
    float total = 0;
    for (int64_t i = 0; i < columns; ++i) total += fast_exp(x[i] - top, bug);
    for (int64_t i = 0; i < columns; ++i) {
      y[i] = fast_exp(x[i] - top, bug) / total + (bug == reads_output ? 0 * y[i] : 0);
    }
  }
}

static int64_t offset_of(const opgauge_tensor* tensor, int64_t index, enum bug bug) {
  int64_t offset = 0;
  for (int axis = tensor->ndim - 1; axis >= 0; --axis) {
    const int64_t place = index % tensor->shape[axis];
    const int64_t stride = bug == packed && axis == tensor->ndim - 1 ? 1 : tensor->strides[axis];
    offset += (bug == grid16 && axis == 0 && tensor->ndim > 1 ? (uint16_t)place : place) * stride;
    index /= tensor->shape[axis];
  }
  return bug == offset32 ? (int32_t)offset : offset;
}

static void relu(const opgauge_tensor* input, const opgauge_tensor* output, enum bug bug) {
  for (int64_t i = 0, count = opgauge_element_count(input); i < count; ++i) {
    const float x = ((const float*)input->data)[offset_of(input, i, bug)];
    ((float*)output->data)[offset_of(output, i, none)] = bug == drops_nan ? fmaxf(x, 0)
                                                         : x < 0          ? 0
                                                                          : x;
  }
}

static opgauge_status prepare_relu(const opgauge_problem* problem, opgauge_plan* plan) {
  (void)plan;
  if (opgauge_has_dtype(problem->inputs[0], OPGAUGE_FLOAT, 32)) return OPGAUGE_OK;
  return opgauge_decline(problem->message, "float32 only");
}

static opgauge_status prepare_softmax(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* x = problem->inputs[0];
  if (x->ndim != 2 || x->strides[1] != 1 || problem->outputs[0]->strides[1] != 1) {
    return opgauge_decline(problem->message, "matrices with a dense last axis only");
  }
  return prepare_relu(problem, plan);
}

#define FAULTS(X)                                            \
  X(softmax, "Softmax", tail_lanes, "c-tail-lanes-zero")     \
  X(softmax, "Softmax", unclamped, "c-exp-unclamped")        \
  X(softmax, "Softmax", pitch, "c-ignores-row-stride")       \
  X(softmax, "Softmax", reads_output, "c-zero-times-output") \
  X(relu, "Relu", offset32, "c-32-bit-offsets")              \
  X(relu, "Relu", grid16, "c-16-bit-row-number")             \
  X(relu, "Relu", packed, "c-ignores-last-stride")           \
  X(relu, "Relu", drops_nan, "c-drops-nan")

#define EXECUTE(function, kernel, bug)                                    \
  static opgauge_status function(void* state, const opgauge_call* call) { \
    (void)state;                                                          \
    kernel(call->inputs[0], call->outputs[0], bug);                       \
    return OPGAUGE_OK;                                                    \
  }
#define FUNCTIONS(kernel, op, bug, name) \
  EXECUTE(with_##bug, kernel, bug) EXECUTE(without_##bug, kernel, none)
FAULTS(FUNCTIONS)

#define VARIANT(kernel, onnx_op, label, function) \
  {.struct_size = sizeof(opgauge_variant),        \
   .op = "ai.onnx." onnx_op,                      \
   .name = (label),                               \
   .prepare = prepare_##kernel,                   \
   .execute = (function)},
#define VARIANTS(kernel, op, bug, name) \
  VARIANT(kernel, op, name, with_##bug) VARIANT(kernel, op, name "-mended", without_##bug)
static const opgauge_variant variants[] = {FAULTS(VARIANTS)};

static const opgauge_engine engine = {
    .struct_size = sizeof(opgauge_engine),
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "zoo",
    .variant_count = sizeof variants / sizeof *variants,
    .variants = variants,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}

/* For the comparisons that do not go through opgauge: calls a variant on a matrix. */
void call_variant(const char* name, float* x, float* y, int64_t rows, int64_t columns,
                  int64_t x_pitch) {
  int64_t shape[] = {rows, columns}, x_strides[] = {x_pitch, 1}, y_strides[] = {columns, 1};
  const opgauge_tensor input = {.data = x, .ndim = 2, .shape = shape, .strides = x_strides};
  const opgauge_tensor output = {.data = y, .ndim = 2, .shape = shape, .strides = y_strides};
  const opgauge_tensor *inputs[] = {&input}, *outputs[] = {&output};
  const opgauge_call call = {.inputs = inputs, .outputs = outputs};
  for (size_t i = 0; i < engine.variant_count; ++i) {
    if (strcmp(variants[i].name, name) == 0) variants[i].execute(NULL, &call);
  }
}
