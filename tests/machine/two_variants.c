/* Abs on dense float32, with a variant that would trap on a CPU without AVX2. */
#include <immintrin.h>
#include <opgauge/engine.h>

static opgauge_status plain(void* state, const opgauge_call* call) {
  const uint32_t* x = call->inputs[0]->data;
  uint32_t* y = call->outputs[0]->data;
  (void)state;
  for (int64_t i = 0; i < opgauge_element_count(call->inputs[0]); ++i) y[i] = x[i] & INT32_MAX;
  return OPGAUGE_OK;
}

__attribute__((target("avx2"))) static opgauge_status wide(void* state, const opgauge_call* call) {
  const __m256i* x = call->inputs[0]->data;
  __m256i* y = call->outputs[0]->data;
  (void)state;
  for (int64_t i = 0; i < opgauge_element_count(call->inputs[0]) / 8; ++i) {
    const __m256i shifted = _mm256_slli_epi32(_mm256_loadu_si256(x + i), 1);
    _mm256_storeu_si256(y + i, _mm256_srli_epi32(shifted, 1));
  }
  return OPGAUGE_OK;
}

static const opgauge_variant variants[] = {
    {sizeof(opgauge_variant), "ai.onnx.Abs", "wide", NULL, "avx2", NULL, wide, NULL},
    {sizeof(opgauge_variant), "ai.onnx.Abs", "plain", NULL, NULL, NULL, plain, NULL},
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  static const opgauge_engine engine = {
      sizeof engine, OPGAUGE_ABI_VERSION, "two-variants", NULL, 2, variants, NULL, NULL};
  (void)host_abi_version;
  return &engine;
}
