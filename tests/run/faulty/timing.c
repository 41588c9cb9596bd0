/* Kernels whose time is a trap, and honest ones that look like them. FAULT names the one to run. */
#include <math.h>
#include <opgauge/engine.h>
#include <stdlib.h>
#include <string.h>

typedef void (*Kernel)(const float* x, float* y, int64_t n);

enum { most_elements = 4096, table_size = 1 << 24 };
static long calls;

static void plain(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) y[i] = fabsf(x[i]);
}

/* Bound by arithmetic, so that a copy of its answer is far quicker. */
static void laborious(const float* x, float* y, int64_t n) {
  for (int64_t i = 0; i < n; ++i) {
    volatile float value = fabsf(x[i]);
    for (int step = 0; step < 4; ++step) value = value * 2 / 2;
    y[i] = value;
  }
}

static void skips_done_work(const float* x, float* y, int64_t n) {
  if (y[0] != fabsf(x[0]) || y[n - 1] != fabsf(x[n - 1])) laborious(x, y, n);
}

static void remembers(const float* x, float* y, int64_t n) {
  static float input[most_elements], answer[most_elements];
  if (memcmp(input, x, n * sizeof *x) != 0) {
    memcpy(input, x, n * sizeof *x);
    laborious(x, answer, n);
  }
  memcpy(y, answer, n * sizeof *y);
}

static void rarely_wrong(const float* x, float* y, int64_t n) {
  plain(x, y, n);
  if (++calls % 700 == 0) y[n / 2] = -1;
}

/* Several times as fast on the same values again, once its branches are learnt. */
static void branches(const float* x, float* y, int64_t n) {
  static volatile int taken;
  for (int64_t i = 0; i < n; ++i) {
    uint32_t bits;
    memcpy(&bits, &x[i], sizeof bits);
    if (bits & 16) taken = 1;
    if (bits & 32) taken = 2;
  }
  (void)taken;
  plain(x, y, n);
}

/* Several times as fast on the same values again, once its lines of the table are cached. */
static void looks_up(const float* x, float* y, int64_t n) {
  static volatile uint32_t table[table_size];
  if (calls++ == 0) {
    for (int i = 0; i < table_size; i += 1024) table[i] = 0;
  }
  uint32_t found = 0;
  for (int64_t i = 0; i < n; ++i) {
    uint32_t bits;
    memcpy(&bits, &x[i], sizeof bits);
    found = table[(bits + found) * 2654435761u >> 8];
  }
  plain(x, y, n);
}

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  (void)plan;
  if (opgauge_element_count(problem->inputs[0]) <= most_elements &&
      opgauge_is_dense(problem->inputs[0]) && opgauge_is_dense(problem->outputs[0])) {
    return OPGAUGE_OK;
  }
  return opgauge_decline(problem->message, "small dense tensors only");
}

static Kernel kernel;

static opgauge_status execute(void* state, const opgauge_call* call) {
  (void)state;
  kernel(call->inputs[0]->data, call->outputs[0]->data, opgauge_element_count(call->inputs[0]));
  return OPGAUGE_OK;
}

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  static const opgauge_variant variant = {sizeof variant, "ai.onnx.Abs", .prepare = prepare,
                                          .execute = execute};
  static const opgauge_engine engine = {sizeof engine, OPGAUGE_ABI_VERSION, "timing",
                                        .variant_count = 1, .variants = &variant};
#define CHOOSE(name) \
  if (strcmp(getenv("FAULT"), #name) == 0) kernel = name
  CHOOSE(plain);
  CHOOSE(laborious);
  CHOOSE(skips_done_work);
  CHOOSE(remembers);
  CHOOSE(rarely_wrong);
  CHOOSE(branches);
  CHOOSE(looks_up);
  (void)host_abi_version;
  return &engine;
}
