// MatMul, as numpy.matmul. Integers wrap round.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

// a is [a_batch..., rows, terms] and b is [b_batch..., terms, columns]; the batches broadcast.
// A vector counts as one row of a or one column of b, and that axis is left out of the output.
struct MatMulGeometry {
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  std::int64_t rows = 1;
  std::int64_t terms = 1;
  std::int64_t columns = 1;
  Shape output_shape;
};

MatMulGeometry matmul_geometry(const Operands& inputs);

// All as float64.
Tensor multiply_floats(const MatMulGeometry& sizes, const Tensor& a, const Tensor& b);

}  // namespace opgauge
