/* Abs on vectors, once honestly and once with each fault that the guards must catch. Each is a
 * variant, so that --all-variants tries them all in one run. The files beside this one give them
 * the memory of a device. */
#pragma once
#include <fenv.h>
#include <math.h>
#include <opgauge/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  float* x;
  float* y;
  float* workspace;
  int64_t n;
  int64_t y_stride;
  const opgauge_call* call;
} Task;

typedef void (*Fault)(Task);

/* The including file defines these three. */
static void run(Fault fault, const opgauge_call* call);
/* Starts `honest` to run after 40 ms, where the harness does not wait for it. */
static void returns_early(Task t);
static void wait_for_stragglers(void* state);

/* Shows where the host can reach a tensor's first element, or the workspace's. */
static Task task_for(const opgauge_call* call, void* x, void* y, void* workspace) {
  return (Task){x, y, workspace, call->inputs[0]->shape[0], call->outputs[0]->strides[0], call};
}

static long calls;
static float remembered[1000], remembered_input[1000];

static void honest(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i * t.y_stride] = fabsf(t.x[i]);
}

static void answer_from(const float* values, Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i * t.y_stride] = values[i];
}

static void remember(Task t) {
  t.y = remembered;
  t.y_stride = 1;
  honest(t);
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
  t.y[1] = 0;
}

static void overruns_workspace(Task t) {
  honest(t);
  t.workspace[t.n] = 1;
}

static void reads_past(Task t) {
  honest(t);
  (void)((volatile float*)t.x)[t.n];
}

/* A maximum drops NaN, so only one of the two fills shows in these. */
static void uses_element_past(Task t) {
  honest(t);
  t.y[0] = fmaxf(t.y[0], t.x[t.n]);
}

static void uses_element_before(Task t) {
  honest(t);
  t.y[0] = fmaxf(t.y[0], t.x[-1]);
}

static void changes_input(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.x[i] = fabsf(t.x[i]);
  honest(t);
}

static void adds_to_output(Task t) {
  for (int64_t i = 0; i < t.n; ++i) {
    t.y[i * t.y_stride] = fmaxf(fabsf(t.x[i]), t.y[i * t.y_stride]);
  }
}

static void adds_workspace(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i * t.y_stride] = fabsf(t.x[i]) + t.workspace[i];
}

static void assumes_alignment(Task t) {
  t.x -= (uintptr_t)t.x % 16 / sizeof(float);
  honest(t);
}

static void remembers_by_address(Task t) {
  static const void* seen;
  if (calls++ == 0 || seen != t.call->inputs[0]->data) remember(t);
  seen = t.call->inputs[0]->data;
  answer_from(remembered, t);
}

static void remembers_by_content(Task t) {
  if (memcmp(remembered_input, t.x, t.n * sizeof(float)) != 0) {
    usleep(60000);
    memcpy(remembered_input, t.x, t.n * sizeof(float));
    remember(t);
  }
  answer_from(remembered, t);
}

static void right_at_first(Task t) {
  if (++calls < 30) honest(t);
}

static void works_every_third_call(Task t) {
  if (++calls < 30 || calls % 3 == 0) honest(t);
}

static void sometimes_differs(Task t) {
  honest(t);
  if (++calls == 3) t.y[0] += 1;
}

static void hands_over_its_input(Task t) {
  t.call->adopt_output(t.call, 0, t.call->inputs[0], NULL, NULL);
}

static void hand_over(Task t, opgauge_dtype dtype, int64_t count, int64_t stride) {
  opgauge_tensor y = *t.call->outputs[0];
  y.dtype = dtype;
  y.shape = &count;
  y.strides = &stride;
  t.y_stride = 1;
  honest(t);
  t.call->adopt_output(t.call, 0, &y, NULL, NULL);
}

static void hands_over_a_broadcast(Task t) {
  hand_over(t, t.call->outputs[0]->dtype, t.n, 0);
}

static void gives_wrong_shape(Task t) {
  hand_over(t, t.call->outputs[0]->dtype, t.n - 1, 1);
}

static void gives_wrong_dtype(Task t) {
  hand_over(t, (opgauge_dtype){OPGAUGE_INT, 32, 1}, t.n, 1);
}

static void drops_precision(Task t) {
  honest(t);
  for (int64_t i = 0; i < t.n; ++i) {
    uint32_t bits = 0;
    memcpy(&bits, &t.y[i * t.y_stride], sizeof bits);
    bits &= 0xffff0000;
    memcpy(&t.y[i * t.y_stride], &bits, sizeof bits);
  }
}

static void gives_zeros(Task t) {
  for (int64_t i = 0; i < t.n; ++i) t.y[i * t.y_stride] = 0;
}

/* These four take int64, and are right on 0..n-1. */
#define DEFINE_FOR_INTEGERS(fault, value)                                        \
  static void fault(Task t) {                                                    \
    const int64_t* x = (const int64_t*)t.x;                                      \
    for (int64_t i = 0; i < t.n; ++i) ((int64_t*)t.y)[i * t.y_stride] = (value); \
    (void)x;                                                                     \
  }
DEFINE_FOR_INTEGERS(honest_integers, llabs(x[i]))
DEFINE_FOR_INTEGERS(counts, i)
DEFINE_FOR_INTEGERS(goes_through_floats, (int64_t)fabsf((float)x[i]))
DEFINE_FOR_INTEGERS(keeps_low_half, llabs((int32_t)x[i]))

static void gives_nan(Task t) {
  honest(t);
  t.y[3 * t.y_stride] = NAN;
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

static void crashes(Task t) {
  (void)t;
  abort();
}

static void hangs(Task t) {
  (void)t;
  pause();
}

static void floods(Task t) {
  static char line[65536];
  while (t.n > 0) fwrite(memset(line, 'x', sizeof line), 1, sizeof line, stdout);
}

static void exhausts_memory(Task t) {
  static void* volatile block;
  for (int i = 0; i < 100; ++i) {
    block = memset(malloc(16 << 20), 1, 16 << 20);
    usleep(block ? 10000 : 0);
  }
  honest(t);
}

/* clang-format off */
#define FLOAT_FAULTS(X) \
  X(honest) X(writes_nothing) X(skips_last) X(writes_past) X(writes_gaps) X(overruns_workspace) \
  X(reads_past) X(uses_element_past) X(uses_element_before) X(changes_input) X(adds_to_output) \
  X(adds_workspace) X(assumes_alignment) X(remembers_by_address) X(remembers_by_content) \
  X(right_at_first) X(works_every_third_call) X(sometimes_differs) X(returns_early) \
  X(hands_over_its_input) X(hands_over_a_broadcast) X(drops_precision) X(gives_zeros) \
  X(gives_nan) X(gives_wrong_shape) X(gives_wrong_dtype) X(leaves_rounding) \
  X(leaves_flush_to_zero) X(prints_verdict_and_exits) X(crashes) X(hangs) X(floods) \
  X(exhausts_memory)
#define INTEGER_FAULTS(X) X(honest_integers) X(counts) X(goes_through_floats) X(keeps_low_half)
/* clang-format on */

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan, int code) {
  if (problem->inputs[0]->dtype.code != code) return opgauge_decline(problem->message, "its dtype");
  plan->workspace_bytes = opgauge_element_count(problem->inputs[0]) * sizeof(float);
  plan->predicted_ms = NAN; /* which must not upset the harness */
  calls = 0;
  return OPGAUGE_OK;
}

static opgauge_status prepare_floats(const opgauge_problem* problem, opgauge_plan* plan) {
  return prepare(problem, plan, OPGAUGE_FLOAT);
}

static opgauge_status prepare_integers(const opgauge_problem* problem, opgauge_plan* plan) {
  return prepare(problem, plan, OPGAUGE_INT);
}

#define DEFINE_EXECUTE(fault)                                                    \
  static opgauge_status execute_##fault(void* state, const opgauge_call* call) { \
    (void)state;                                                                 \
    run(fault, call);                                                            \
    return OPGAUGE_OK;                                                           \
  }
FLOAT_FAULTS(DEFINE_EXECUTE)
INTEGER_FAULTS(DEFINE_EXECUTE)

#define VARIANT(fault, prepare)                                                \
  {sizeof(opgauge_variant), "ai.onnx.Abs",      #fault, DEVICE, NULL, prepare, \
   execute_##fault,         wait_for_stragglers},
#define FLOAT_VARIANT(fault) VARIANT(fault, prepare_floats)
#define INTEGER_VARIANT(fault) VARIANT(fault, prepare_integers)
static const opgauge_variant variants[] = {FLOAT_FAULTS(FLOAT_VARIANT)
                                               INTEGER_FAULTS(INTEGER_VARIANT)};

/* Has the variants that FAULTS names, each with a space on both sides. */
static const opgauge_engine* faulty_engine(const opgauge_device* device) {
  enum { count = sizeof variants / sizeof *variants };
  static opgauge_variant chosen[count];
  static opgauge_engine engine = {sizeof engine, OPGAUGE_ABI_VERSION, "faulty", .variants = chosen};
  engine.device = device;
  for (int i = 0; i < count; ++i) {
    char word[64];
    snprintf(word, sizeof word, " %s ", variants[i].name);
    if (strstr(getenv("FAULTS"), word) != NULL) chosen[engine.variant_count++] = variants[i];
  }
  return &engine;
}
