/* Abs, with a time and with faults that its macros decide. */
#include <math.h>
#include <opgauge/engine.h>
#include <stdlib.h>

#ifndef PASSES
#define PASSES 1
#endif
#ifndef FAULT
#define FAULT 0
#endif
#if FAULT == 3
#error "no such fault"
#endif

typedef struct {
  int64_t passes;
} Plan;

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  if (!opgauge_is_dense(problem->inputs[0])) return opgauge_decline(problem->message, "dense only");
  Plan* own = malloc(sizeof *own);
  if (!own) return opgauge_fail(problem->message, "out of memory");
  own->passes = PASSES * opgauge_int_parameter(problem, "again", 1);
  /* So that one that is wrong only on a probe is also the fastest. */
  if (FAULT != 4) own->passes *= 4;
  plan->state = own;
  return OPGAUGE_OK;
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  const float* x = call->inputs[0]->data;
  volatile float* y = call->outputs[0]->data;
  const int64_t count = opgauge_element_count(call->inputs[0]);
  if (FAULT == 2) abort();
  for (int64_t pass = 0; pass < ((const Plan*)state)->passes; ++pass) {
    for (int64_t i = 0; i < count; ++i) y[i] = fabsf(x[i]);
  }
  if (FAULT == 1 || (FAULT == 4 && fabsf(x[0]) > 5)) y[0] = -1;
  return OPGAUGE_OK;
}

static const opgauge_variant variants[] = {{
    .struct_size = sizeof(opgauge_variant),
    .op = "ai.onnx.Abs",
    .prepare = prepare,
    .execute = execute,
    .destroy = free,
    .parameters = "again=1,8",
}};

static const opgauge_engine engine = {
    .struct_size = sizeof(opgauge_engine),
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "tunable",
    .variant_count = 1,
    .variants = variants,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
