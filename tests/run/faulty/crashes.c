/* Copies a float32 vector, and dies as -DCRASH=n says. Tests find the lines by their comments. */
#include <opgauge/engine.h>
#include <stdlib.h>
#include <string.h>

#ifndef CRASH
#define CRASH 0
#endif

static int descend(volatile int depth) {
  return depth < 0 ? 0 : descend(depth + 1) + depth; /* 5 */
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  const volatile float* x = call->inputs[0]->data;
  volatile float* y = call->outputs[0]->data;
  const int64_t count = opgauge_element_count(call->inputs[0]);
  (void)state;
  if (CRASH == 1) y[count + 2048] = 0;                     /* 1 */
  if (CRASH == 2) (void)x[-2048];                          /* 2 */
  if (CRASH == 3) abort();                                 /* 3 */
  if (CRASH == 4) memset((float*)y, 1, 16384 + 4 * count); /* 4 */
  if (CRASH == 5) return descend(0);
  for (int64_t i = 0; i < count; ++i) y[i] = x[i]; /* 0 */
  return OPGAUGE_OK;
}

static const opgauge_variant variant = {sizeof variant, "*", .execute = execute};
static const opgauge_engine engine = {sizeof engine, OPGAUGE_ABI_VERSION, "crashes",
                                      .variant_count = 1, .variants = &variant};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
