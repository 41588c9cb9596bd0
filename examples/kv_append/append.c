/* Appends one token's keys to a cache, in place: cache[b, h, position[b], :] = keys[b, h, :].
 *
 *   cd examples/kv_append
 *   opgauge bench cases.json --engine append.c --reference append.py --baseline append.py
 */
#include <opgauge/engine.h>

enum { CACHE, KEYS, POSITION };

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  (void)plan;
  if (opgauge_alias_of(problem, 0) != CACHE) {
    return opgauge_decline(problem->message, "the output must be an alias of the cache");
  }
  for (size_t input = 0; input < problem->input_count; ++input) {
    const opgauge_tensor* tensor = problem->inputs[input];
    if (!opgauge_is_dense(tensor) || tensor->dtype.bits < 8) {
      return opgauge_decline(problem->message, "dense tensors of whole bytes only");
    }
  }
  return OPGAUGE_OK;
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  (void)state;
  const opgauge_tensor* cache = call->outputs[0];
  const int64_t heads = cache->shape[1];
  const int64_t length = cache->shape[2];
  const int64_t row_bytes = cache->shape[3] * cache->dtype.bits / 8;
  const char* keys = call->inputs[KEYS]->data;
  const int64_t* position = call->inputs[POSITION]->data;
  for (int64_t sequence = 0; sequence < cache->shape[0]; ++sequence) {
    for (int64_t row = sequence * heads; row < (sequence + 1) * heads; ++row) {
      char* slot = (char*)cache->data + (row * length + position[sequence]) * row_bytes;
      memcpy(slot, keys + row * row_bytes, (size_t)row_bytes);
    }
  }
  return OPGAUGE_OK;
}

static const opgauge_variant variants[] = {{
    .struct_size = sizeof(opgauge_variant),
    .op = "example.KVAppend",
    .prepare = prepare,
    .execute = execute,
}};

static const opgauge_engine engine = {
    .struct_size = sizeof(opgauge_engine),
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "kv-append",
    .variant_count = 1,
    .variants = variants,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
