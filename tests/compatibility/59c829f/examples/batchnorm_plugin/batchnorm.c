/* Inference BatchNormalization for float32 and bfloat16, in any layout. */
#include <math.h>
#include <opgauge/engine.h>
#include <stdlib.h>

enum { X, SCALE, BIAS, MEAN, VARIANCE, INPUT_COUNT };

static float load(const opgauge_tensor* tensor, int64_t offset) {
  if (tensor->dtype.bits == 32) return ((const float*)tensor->data)[offset];
  const uint32_t bits = (uint32_t)((const uint16_t*)tensor->data)[offset] << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static void store(const opgauge_tensor* tensor, int64_t offset, float value) {
  if (tensor->dtype.bits == 32) {
    ((float*)tensor->data)[offset] = value;
    return;
  }
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t nearest_even = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  ((uint16_t*)tensor->data)[offset] = isnan(value) ? 0x7fc0 : (uint16_t)nearest_even;
}

/* Where the element with this row-major index lies. */
static int64_t offset_of(const opgauge_tensor* tensor, int64_t index) {
  int64_t offset = 0;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; --axis) {
    offset += index % tensor->shape[axis] * tensor->strides[axis];
    index /= tensor->shape[axis];
  }
  return offset;
}

static float element(const opgauge_tensor* tensor, int64_t index) {
  return load(tensor, offset_of(tensor, index));
}

static float epsilon_of(const opgauge_node* node) {
  for (size_t i = 0; i < node->attribute_count; ++i) {
    const opgauge_attribute* attribute = node->attributes[i];
    if (strcmp(attribute->name, "epsilon") == 0) return (float)attribute->floats[0];
  }
  return 1e-5f;
}

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  if (opgauge_int_attribute(problem->nodes[0], "training_mode", 0) != 0) {
    return opgauge_decline(problem->message, "inference only");
  }
  if (problem->inputs[X]->ndim < 2) return opgauge_decline(problem->message, "no channel axis");
  for (int input = 0; input < INPUT_COUNT; ++input) {
    if (!opgauge_has_dtype(problem->inputs[input], OPGAUGE_FLOAT, 32) &&
        !opgauge_has_dtype(problem->inputs[input], OPGAUGE_BFLOAT, 16)) {
      return opgauge_decline(problem->message, "float32 and bfloat16 only");
    }
  }
  float* epsilon = malloc(sizeof *epsilon);
  if (epsilon == NULL) return opgauge_fail(problem->message, "out of memory");
  *epsilon = epsilon_of(problem->nodes[0]);
  plan->state = epsilon;
  return OPGAUGE_OK;
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  const float epsilon = *(const float*)state;
  const opgauge_tensor* const* in = call->inputs;
  const opgauge_tensor* y = call->outputs[0];
  const int64_t count = opgauge_element_count(y);
  if (count == 0) return OPGAUGE_OK;

  const int64_t plane = count / (y->shape[0] * y->shape[1]);
  for (int64_t first = 0; first < count; first += plane) {
    const int64_t channel = first / plane % y->shape[1];
    const float factor =
        element(in[SCALE], channel) / sqrtf(element(in[VARIANCE], channel) + epsilon);
    const float mean = element(in[MEAN], channel);
    const float bias = element(in[BIAS], channel);
    for (int64_t i = first; i < first + plane; ++i) {
      store(y, offset_of(y, i), (element(in[X], i) - mean) * factor + bias);
    }
  }
  return OPGAUGE_OK;
}

static const opgauge_variant variant = {
    .struct_size = sizeof variant,
    .op = "ai.onnx.BatchNormalization",
    .prepare = prepare,
    .execute = execute,
    .destroy = free,
};

static const opgauge_engine engine = {
    .struct_size = sizeof engine,
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "example",
    .version = "1.0",
    .variant_count = 1,
    .variants = &variant,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
