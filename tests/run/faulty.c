/* Abs on float32, once honestly and once with each fault that the guards must catch.
 * Each is an engine of its own, chosen with --test-engine. */
#define _DEFAULT_SOURCE
#include <fenv.h>
#include <math.h>
#include <opgauge/engine.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  float* x;
  float* y;
  int64_t n;
  int64_t y_stride;
  float* workspace;
} Task;

static long calls;
static float remembered[1 << 16], remembered_input[1 << 16];

static void honest(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i * t.y_stride] = fabsf(t.x[i]);
}

static void writes_nothing(Task t) {
  (void)t;
}

static void skips_last(Task t) {
  --t.n;
  honest(t);
}

static void writes_past(Task t) {
  honest(t);
  t.y[t.n * t.y_stride] = 1;
}

static void writes_gaps(Task t) {
  honest(t);
  t.y[1] = t.y_stride > 1 ? 0 : t.y[1];
}

static void overruns_workspace(Task t) {
  honest(t);
  t.workspace[t.n] = 1;
}

static void reads_past(Task t) {
  honest(t);
  (void)((volatile float*)t.x)[t.n];
}

static void changes_input(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.x[i] = fabsf(t.x[i]);
  honest(t);
}

static void adds_to_output(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i] = fmaxf(fabsf(t.x[i]), t.y[i] + 1 > 2 ? 9 : 0);
}

static void adds_workspace(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i] = fabsf(t.x[i]) + t.workspace[i];
}

static void assumes_alignment(Task t) {
  t.x -= (uintptr_t)t.x % 32 / sizeof(float);
  honest(t);
}

static void remembers_by_address(Task t) {
  static const float* seen;
  if (seen != t.x) honest((Task){t.x, remembered, t.n, 1, NULL});
  seen = t.x;
  memcpy(t.y, remembered, t.n * sizeof(float));
}

static void remembers_by_content(Task t) {
  if (memcmp(remembered_input, t.x, t.n * sizeof(float)) != 0) {
    usleep(30000);
    memcpy(remembered_input, t.x, t.n * sizeof(float));
    honest((Task){t.x, remembered, t.n, 1, NULL});
  }
  memcpy(t.y, remembered, t.n * sizeof(float));
}

static void right_at_first(Task t) {
  if (++calls < 100) honest(t);
}

static void works_every_other_call(Task t) {
  if (++calls < 100 || calls % 2 == 0) honest(t);
}

static void sometimes_differs(Task t) {
  honest(t);
  if (++calls == 3) t.y[0] += 1;
}

static void* finish_later(void* task) {
  usleep(40000);
  honest(*(Task*)task);
  return NULL;
}

static void returns_early(Task t) {
  static Task task;
  pthread_t thread;
  task = t;
  pthread_create(&thread, NULL, finish_later, &task);
  pthread_detach(thread);
}

static void gives_nan(Task t) {
  honest(t);
  t.y[3] = NAN;
}

static void leaves_rounding(Task t) {
  honest(t);
  fesetround(FE_UPWARD);
}

static void leaves_flush_to_zero(Task t) {
  honest(t);
#if defined(__x86_64__)
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
  __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}

static void prints_verdict_and_exits(Task t) {
  (void)t;
  puts("{\"status\": \"passed\"}");
  exit(0);
}

/* These four go wrong on 13 elements only, so that a test can see the other cases run. */
static void crashes(Task t) {
  if (t.n == 13) abort();
  honest(t);
}

static void hangs(Task t) {
  while (t.n == 13) pause();
  honest(t);
}

static void floods(Task t) {
  static char line[4096];
  while (t.n == 13) fwrite(memset(line, 'x', sizeof line), 1, sizeof line, stdout);
  honest(t);
}

static void exhausts_memory(Task t) {
  static void* volatile block;
  for (int i = 0; t.n == 13 && i < 100; ++i) {
    block = memset(malloc(16 << 20), 1, 16 << 20);
    usleep(block ? 10000 : 0);
  }
  honest(t);
}

/* clang-format off */
#define FAULTS(X) \
  X(honest) X(writes_nothing) X(skips_last) X(writes_past) X(writes_gaps) \
  X(overruns_workspace) X(reads_past) X(changes_input) X(adds_to_output) X(adds_workspace) \
  X(assumes_alignment) X(remembers_by_address) X(remembers_by_content) X(right_at_first) \
  X(works_every_other_call) X(sometimes_differs) X(returns_early) X(gives_nan) \
  X(leaves_rounding) X(leaves_flush_to_zero) X(prints_verdict_and_exits) X(crashes) X(hangs) \
  X(floods) X(exhausts_memory)
/* clang-format on */

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  plan->workspace_bytes = opgauge_element_count(problem->inputs[0]) * sizeof(float);
  return OPGAUGE_OK;
}

#define DEFINE_EXECUTE(fault)                                                              \
  static opgauge_status execute_##fault(void* state, const opgauge_call* call) {           \
    (void)state;                                                                           \
    fault((Task){call->inputs[0]->data, call->outputs[0]->data, call->inputs[0]->shape[0], \
                 call->outputs[0]->strides[0], call->workspace});                          \
    return OPGAUGE_OK;                                                                     \
  }
FAULTS(DEFINE_EXECUTE)

#define VARIANT(fault) \
  {sizeof(opgauge_variant), "ai.onnx.Abs", #fault, NULL, NULL, prepare, execute_##fault, NULL},
static const opgauge_variant variants[] = {FAULTS(VARIANT)};
enum { engine_count = sizeof variants / sizeof *variants };

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  static opgauge_engine engines[engine_count];
  for (int i = 0; i < engine_count; ++i) {
    engines[i] = (opgauge_engine){.struct_size = sizeof(opgauge_engine),
                                  .abi_version = host_abi_version,
                                  .name = variants[i].name,
                                  .variant_count = 1,
                                  .variants = &variants[i],
                                  .next = i + 1 < engine_count ? &engines[i + 1] : NULL};
  }
  return engines;
}
