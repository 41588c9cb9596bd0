/* An output whose size depends on the data: the sorted, distinct values of an int32 tensor.
 *
 *   opgauge bench --engine examples/unique.c
 */
#include <opgauge/engine.h>
#include <stdlib.h>

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* x = problem->inputs[0];
  if (!opgauge_has_dtype(x, OPGAUGE_INT, 32) || !opgauge_is_dense(x) ||
      opgauge_int_attribute(problem->nodes[0], "axis", INT64_MAX) != INT64_MAX ||
      opgauge_int_attribute(problem->nodes[0], "sorted", 1) == 0 || problem->outputs[1] ||
      problem->outputs[2] || problem->outputs[3]) {
    return opgauge_decline(problem->message, "sorted values of dense int32 only, with no axis");
  }
  plan->workspace_bytes = (opgauge_element_count(x) + 1) * sizeof(int32_t);
  return OPGAUGE_OK;
}

static int order(const void* left, const void* right) {
  const int32_t a = *(const int32_t*)left, b = *(const int32_t*)right;
  return (a > b) - (a < b);
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  (void)state;
  const int64_t count = opgauge_element_count(call->inputs[0]);
  int32_t* keys = memcpy(call->workspace, call->inputs[0]->data, count * sizeof(int32_t));
  qsort(keys, count, sizeof(int32_t), order);
  int64_t distinct = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (i == 0 || keys[i] != keys[distinct - 1]) keys[distinct++] = keys[i];
  }
  const opgauge_tensor* y = call->allocate_output(call, 0, 1, &distinct);
  if (y == NULL) return OPGAUGE_ERROR;
  memcpy(y->data, keys, distinct * sizeof(int32_t));
  return OPGAUGE_OK;
}

static const opgauge_variant variant = {
    .struct_size = sizeof variant, .op = "ai.onnx.Unique", .prepare = prepare, .execute = execute};

static const opgauge_engine engine = {.struct_size = sizeof engine,
                                      .abi_version = OPGAUGE_ABI_VERSION,
                                      .name = "qsort",
                                      .variant_count = 1,
                                      .variants = &variant};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
