/* Abs on dense float32 that goes over its data TENTHS / 10 times: two builds differ by a known
 * amount of work. */
#include <math.h>
#include <opgauge/engine.h>

#ifndef TENTHS
#define TENTHS 10
#endif

static opgauge_status execute(void* state, const opgauge_call* call) {
  (void)state;
  const float* x = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
  const int64_t count = opgauge_element_count(call->inputs[0]);
  for (int64_t left = count * TENTHS / 10; left > 0; left -= count) {
    for (int64_t i = 0; i < (left < count ? left : count); ++i) y[i] = fabsf(x[i]);
  }
  return OPGAUGE_OK;
}

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  static const opgauge_variant variant = {
      .struct_size = sizeof variant, .op = "ai.onnx.Abs", .execute = execute};
  static const opgauge_engine engine = {.struct_size = sizeof engine,
                                        .abi_version = OPGAUGE_ABI_VERSION,
                                        .name = "repeated-abs",
                                        .variant_count = 1,
                                        .variants = &variant};
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
