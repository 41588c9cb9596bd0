/* A whole engine in C: Abs on dense float32 tensors.
 *
 *   opgauge bench cases/ai.onnx.Abs --engine examples/abs.c
 */
#include <math.h>
#include <opgauge/engine.h>

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  (void)plan;
  if (!opgauge_has_dtype(problem->inputs[0], OPGAUGE_FLOAT, 32)) {
    return opgauge_decline(problem->message, "float32 only");
  }
  if (!opgauge_is_dense(problem->inputs[0]) || !opgauge_is_dense(problem->outputs[0])) {
    return opgauge_decline(problem->message, "dense tensors only");
  }
  return OPGAUGE_OK;
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  (void)state;
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  const int64_t count = opgauge_element_count(call->inputs[0]);
  for (int64_t i = 0; i < count; ++i) y[i] = fabsf(x[i]);
  return OPGAUGE_OK;
}

static const opgauge_variant variants[] = {{
    .struct_size = sizeof(opgauge_variant),
    .op = "ai.onnx.Abs",
    .prepare = prepare,
    .execute = execute,
}};

static const opgauge_engine engine = {
    .struct_size = sizeof(opgauge_engine),
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "plain-abs",
    .variant_count = 1,
    .variants = variants,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
