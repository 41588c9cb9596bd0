// Sums of products in float64, on which MatMul, Conv and Attention rest.
#pragma once

#include <functional>

#include "ops/broadcast.hpp"
#include "ops/definition.hpp"

namespace opgauge {

struct Matrix {
  const double* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_stride;
  std::int64_t column_stride = 1;

  double at(std::int64_t row, std::int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

// Writes a x b, on the calling thread. Each element is summed in the order of its terms.
void multiply_matrices(const Matrix& a, const Matrix& b, double* result, std::int64_t row_stride);

// An op's sums of products of its first two inputs, all as float64.
using Product = std::function<Tensor(const Tensor&, const Tensor&)>;

// For an op that is just that product. The call's helper takes it if it is large.
Product helped_product(const Call& call, Product product, std::int64_t terms, const Tensor& output);

// The allowed error of `output`, each element of which is a sum of `terms` products.
Tensor product_budget(const Call& call, const Product& product, std::int64_t terms,
                      const Tensor& output);

// Adds what a bias brings to the error of such sums: it may begin a sum, or follow a stored one.
Tensor with_bias_budget(const Call& call, const Tensor& budget, const Broadcast& bias,
                        const Broadcast& bias_error, std::int64_t terms, const Tensor& output);

}  // namespace opgauge
