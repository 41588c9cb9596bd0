/* A vector times block-quantised 4-bit weights: ONNX Runtime's MatMulNBits, for one row. Each block
 * of 32 weights has 16 bytes and a scale, and a weight is (its 4 bits - 8) * scale.
 *
 *   cd examples/int4_matvec
 *   opgauge bench cases.json --engine matvec.c --reference reference.py --baseline onnxruntime
 */
#include <opgauge/engine.h>
#include <stdlib.h>

enum { BLOCK = 32, LANES = 8, WORDS = BLOCK / 8 };

typedef float Floats __attribute__((vector_size(LANES * 4), aligned(4)));
typedef int32_t Integers __attribute__((vector_size(LANES * 4), aligned(4)));

/* One block of each of LANES outputs, so that a vector's lanes are different outputs. */
typedef struct {
  Integers words[WORDS];
  Floats scales;
} Tile;

typedef struct {
  int64_t outputs, blocks;
  Tile tiles[];
} Packed;

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_node* node = problem->nodes[0];
  const opgauge_tensor* const* inputs = problem->inputs;
  if (problem->input_count != 3 || opgauge_int_attribute(node, "bits", 4) != 4 ||
      opgauge_int_attribute(node, "block_size", 0) != BLOCK) {
    return opgauge_decline(problem->message, "4-bit blocks of 32, with no zero points or bias");
  }
  if (!opgauge_is_constant(problem, 1) || !opgauge_is_constant(problem, 2)) {
    return opgauge_decline(problem->message, "the weights and scales must be constant");
  }
  const int64_t outputs = inputs[1]->shape[0];
  const int64_t blocks = inputs[1]->shape[1];
  if (!opgauge_has_dtype(inputs[0], OPGAUGE_FLOAT, 32) ||
      opgauge_element_count(inputs[0]) != blocks * BLOCK || !opgauge_is_dense(inputs[0]) ||
      !opgauge_is_dense(inputs[1]) || !opgauge_is_dense(inputs[2])) {
    return opgauge_decline(problem->message, "one dense float32 row of whole blocks");
  }

  const int64_t tiles = (outputs + LANES - 1) / LANES * blocks;
  Packed* packed = calloc(1, sizeof *packed + (size_t)tiles * sizeof(Tile));
  if (packed == NULL) return opgauge_fail(problem->message, "out of memory");
  packed->outputs = outputs;
  packed->blocks = blocks;
  const char* bytes = inputs[1]->data;
  const float* scales = inputs[2]->data;
  for (int64_t block = 0; block < outputs * blocks; ++block) {
    const int64_t output = block / blocks;
    Tile* tile = &packed->tiles[output / LANES * blocks + block % blocks];
    uint32_t words[WORDS];
    memcpy(words, bytes + block * BLOCK / 2, sizeof words);
    /* With the top bit of each weight flipped, it is a signed number that needs no offset. */
    for (int i = 0; i < WORDS; ++i)
      tile->words[i][output % LANES] = (int32_t)(words[i] ^ 0x88888888U);
    tile->scales[output % LANES] = scales[block] * 0x1p-28F;
  }
  plan->state = packed;
  return OPGAUGE_OK;
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  const Packed* packed = state;
  const float* a = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
#pragma omp parallel for
  for (int64_t first = 0; first < packed->outputs; first += LANES) {
    const Tile* tiles = packed->tiles + first / LANES * packed->blocks;
    Floats total = {0};
    for (int64_t block = 0; block < packed->blocks; ++block) {
      Floats sums[WORDS] = {{0}};
      for (int nibble = 0; nibble < 8; ++nibble) {
        for (int word = 0; word < WORDS; ++word) {
          /* A weight stands in the top 4 bits, and the scale has the 2^-28 that goes with that. */
          const Integers weights = (tiles[block].words[word] << (28 - 4 * nibble)) & -(1 << 28);
          sums[word] +=
              __builtin_convertvector(weights, Floats) * a[block * BLOCK + 8 * word + nibble];
        }
      }
      total += (sums[0] + sums[1] + sums[2] + sums[3]) * tiles[block].scales;
    }
    for (int lane = 0; lane < LANES && first + lane < packed->outputs; ++lane)
      y[first + lane] = total[lane];
  }
  return OPGAUGE_OK;
}

static const opgauge_variant variants[] = {{
    .struct_size = sizeof(opgauge_variant),
    .op = "com.microsoft.MatMulNBits",
    .prepare = prepare,
    .execute = execute,
    .destroy = free,
}};

static const opgauge_engine engine = {
    .struct_size = sizeof(opgauge_engine),
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "int4-matvec",
    .variant_count = 1,
    .variants = variants,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
