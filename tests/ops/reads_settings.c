/* Kernels that take all that they need but the data from the problem, in prepare. */
#include "opgauge/engine.h"

static float bounds[2];

static opgauge_status prepare_clip(const opgauge_problem* problem, opgauge_plan* plan) {
  (void)plan;
  for (int i = 0; i < 2; ++i) {
    const opgauge_tensor* bound = problem->inputs[1 + i];
    if (bound != NULL && bound->data == NULL) return opgauge_fail(problem->message, "no value");
    bounds[i] = bound != NULL ? *(const float*)bound->data : i == 0 ? -3e38F : 3e38F;
  }
  return OPGAUGE_OK;
}

static opgauge_status clip(void* state, const opgauge_call* call) {
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  (void)state;
  for (int64_t i = 0; i < opgauge_element_count(call->inputs[0]); ++i) {
    y[i] = x[i] < bounds[0] ? bounds[0] : x[i] > bounds[1] ? bounds[1] : x[i];
  }
  return OPGAUGE_OK;
}

static int16_t filler;

static opgauge_status prepare_fill(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* value = problem->nodes[0]->attributes[0]->tensor;
  (void)plan;
  filler = *(const int16_t*)value->data;
  if (!opgauge_has_dtype(value, OPGAUGE_INT, 16) ||
      opgauge_int_attribute(problem->nodes[0], "value", 0) != filler) {
    return opgauge_fail(problem->message, "the attribute's two forms differ");
  }
  return OPGAUGE_OK;
}

static opgauge_status fill(void* state, const opgauge_call* call) {
  int16_t* y = call->outputs[0]->data;
  (void)state;
  for (int64_t i = 0; i < opgauge_element_count(call->outputs[0]); ++i) y[i] = filler;
  return OPGAUGE_OK;
}

/* Of one row, and as narrow as the case declares it. */
static opgauge_status arg_max(void* state, const opgauge_call* call) {
  const float* x = call->inputs[0]->data;
  uint32_t best = 0;
  (void)state;
  for (uint32_t i = 1; i < opgauge_element_count(call->inputs[0]); ++i) {
    if (x[i] > x[best]) best = i;
  }
  *(uint32_t*)call->outputs[0]->data = best;
  return OPGAUGE_OK;
}

#define VARIANT(name, preparing, executing)                                       \
  {                                                                               \
    .struct_size = sizeof(opgauge_variant), .op = (name), .prepare = (preparing), \
    .execute = (executing)                                                        \
  }

static const opgauge_variant variants[] = {VARIANT("ai.onnx.Clip", prepare_clip, clip),
                                           VARIANT("ai.onnx.ConstantOfShape", prepare_fill, fill),
                                           VARIANT("ai.onnx.ArgMax", NULL, arg_max)};

OPGAUGE_EXPORT const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  (void)host_abi_version;
  static const opgauge_engine engine = {.struct_size = sizeof engine,
                                        .abi_version = OPGAUGE_ABI_VERSION,
                                        .name = "reads-settings",
                                        .variant_count = 3,
                                        .variants = variants};
  return &engine;
}
