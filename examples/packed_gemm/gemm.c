/* A float32 MatMul that packs its constant weights once, in prepare.
 *
 *   opgauge bench examples/packed_gemm --engine examples/packed_gemm/gemm.c
 *   opgauge tune examples/packed_gemm --engine examples/packed_gemm/gemm.c
 */
#include <opgauge/engine.h>
#include <stdlib.h>

#ifndef LANES
#define LANES 8
#endif
#ifndef TILE_ROWS
#define TILE_ROWS 6
#endif
#ifndef TILE_VECTORS
#define TILE_VECTORS 2
#endif

enum { TILE_COLUMNS = TILE_VECTORS * LANES };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

typedef struct {
  int64_t rows, terms, columns;
  /* For each TILE_COLUMNS columns of b, its rows one after the other, padded with zeros. */
  float panels[];
} Packed;

static opgauge_status prepare(const opgauge_problem* problem, opgauge_plan* plan) {
  const opgauge_tensor* a = problem->inputs[0];
  const opgauge_tensor* b = problem->inputs[1];
  if (!opgauge_is_constant(problem, 1))
    return opgauge_decline(problem->message, "b must be constant");
  if (!opgauge_has_dtype(a, OPGAUGE_FLOAT, 32) || a->ndim != 2 || b->ndim != 2) {
    return opgauge_decline(problem->message, "float32 matrices only");
  }
  if (!opgauge_is_dense(a) || !opgauge_is_dense(problem->outputs[0]) ||
      opgauge_alias_of(problem, 0) >= 0) {
    return opgauge_decline(problem->message, "a and y must be dense, and apart");
  }

  const int64_t terms = b->shape[0];
  const int64_t columns = b->shape[1];
  const int64_t padded = (columns + TILE_COLUMNS - 1) / TILE_COLUMNS * TILE_COLUMNS;
  Packed* packed = calloc(1, sizeof *packed + (size_t)(terms * padded) * sizeof(float));
  if (packed == NULL) return opgauge_fail(problem->message, "out of memory");
  packed->rows = a->shape[0];
  packed->terms = terms;
  packed->columns = columns;
  const float* weights = b->data;
  for (int64_t term = 0; term < terms; ++term) {
    for (int64_t column = 0; column < columns; ++column) {
      float* panel = packed->panels + column / TILE_COLUMNS * TILE_COLUMNS * terms;
      panel[term * TILE_COLUMNS + column % TILE_COLUMNS] =
          weights[term * b->strides[0] + column * b->strides[1]];
    }
  }
  plan->state = packed;
  return OPGAUGE_OK;
}

/* Inlined with a constant `rows`, so that the sums stay in registers. */
static inline __attribute__((always_inline)) void multiply_tile(const Packed* packed, int rows,
                                                                const float* a, const float* panel,
                                                                float* y, int64_t width) {
  Vector sums[TILE_ROWS][TILE_VECTORS] = {{{0}}};
  for (int64_t term = 0; term < packed->terms; ++term) {
    const Vector* b = (const Vector*)(panel + term * TILE_COLUMNS);
    for (int row = 0; row < rows; ++row) {
      for (int i = 0; i < TILE_VECTORS; ++i) sums[row][i] += a[row * packed->terms + term] * b[i];
    }
  }
  for (int row = 0; row < rows; ++row) {
    Vector finished[TILE_VECTORS];
    for (int i = 0; i < TILE_VECTORS; ++i) finished[i] = sums[row][i];
    memcpy(y + row * packed->columns, finished, (size_t)width * sizeof(float));
  }
}

static opgauge_status execute(void* state, const opgauge_call* call) {
  const Packed* packed = state;
  const float* a = call->inputs[0]->data;
  float* y = call->outputs[0]->data;
#pragma omp parallel for
  for (int64_t left = 0; left < packed->columns; left += TILE_COLUMNS) {
    const float* panel = packed->panels + left * packed->terms;
    const int64_t width =
        packed->columns - left < TILE_COLUMNS ? packed->columns - left : TILE_COLUMNS;
    int64_t row = 0;
    for (; row + TILE_ROWS <= packed->rows; row += TILE_ROWS) {
      multiply_tile(packed, TILE_ROWS, a + row * packed->terms, panel,
                    y + row * packed->columns + left, width);
    }
    for (; row < packed->rows; ++row) {
      multiply_tile(packed, 1, a + row * packed->terms, panel, y + row * packed->columns + left,
                    width);
    }
  }
  return OPGAUGE_OK;
}

static const opgauge_variant variants[] = {{
    .struct_size = sizeof(opgauge_variant),
    .op = "ai.onnx.MatMul",
    .prepare = prepare,
    .execute = execute,
    .destroy = free,
    .parameters = "LANES=8,4,16 TILE_ROWS=6,1..10 TILE_VECTORS=2,1..4",
}};

static const opgauge_engine engine = {
    .struct_size = sizeof(opgauge_engine),
    .abi_version = OPGAUGE_ABI_VERSION,
    .name = "packed-gemm",
    .variant_count = 1,
    .variants = variants,
};

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  return host_abi_version >= OPGAUGE_ABI_VERSION ? &engine : NULL;
}
