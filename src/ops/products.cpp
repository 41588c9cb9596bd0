#include "ops/products.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

constexpr int block_rows = 4;
constexpr int block_columns = 8;
using Block = std::array<std::array<double, block_columns>, block_rows>;

// The rows of `a` from `first`, times a dense panel of block_columns. Nothing is contracted, so
// every clone gives the same bits.
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
void multiply_block(const Matrix& a, std::int64_t first, const double* panel, Block& block) {
  using Lanes = double __attribute__((vector_size(4 * sizeof(double))));
  const double* rows[block_rows];
  for (int row = 0; row < block_rows; ++row) {
    rows[row] = a.data + std::min(first + row, a.rows - 1) * a.row_stride;
  }
  Lanes sums[block_rows][2] = {};
  for (std::int64_t term = 0; term < a.columns; ++term) {
    Lanes left;
    Lanes right;
    std::memcpy(&left, panel + term * block_columns, sizeof left);
    std::memcpy(&right, panel + term * block_columns + 4, sizeof right);
#pragma GCC unroll 4
    for (int row = 0; row < block_rows; ++row) {
      sums[row][0] += rows[row][term * a.column_stride] * left;
      sums[row][1] += rows[row][term * a.column_stride] * right;
    }
  }
  std::memcpy(&block, sums, sizeof block);
}

Tensor magnitudes_of(const Tensor& tensor) {
  return tabulate(DType::float64, tensor.shape(),
                  [&](std::int64_t i) { return std::abs(tensor.get(i)); });
}

Tensor squares_of(const Tensor& tensor) {
  return tabulate(DType::float64, tensor.shape(),
                  [&](std::int64_t i) { return tensor.get(i) * tensor.get(i); });
}

double overall_relative_error(const Tensor& values, const Tensor& errors) {
  double value_sum = 0;
  double error_sum = 0;
  for (std::int64_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values.get(i) + errors.get(i))) continue;
    value_sum += std::abs(values.get(i));
    error_sum += errors.get(i);
  }
  return value_sum > 0 ? error_sum / value_sum : 0;
}

}  // namespace

void multiply_matrices(const Matrix& a, const Matrix& b, double* result, std::int64_t row_stride) {
  std::vector<double> panel(b.rows * block_columns);
  for (std::int64_t left = 0; left < b.columns; left += block_columns) {
    const auto width = std::min<std::int64_t>(block_columns, b.columns - left);
    for (std::int64_t term = 0; term < b.rows; ++term) {
      for (std::int64_t column = 0; column < width; ++column) {
        panel[term * block_columns + column] = b.at(term, left + column);
      }
    }
    for (std::int64_t top = 0; top < a.rows; top += block_rows) {
      Block block;
      multiply_block(a, top, panel.data(), block);
      for (std::int64_t row = top; row < std::min(top + block_rows, a.rows); ++row) {
        std::copy_n(block[row - top].begin(), width, result + row * row_stride + left);
      }
    }
  }
}

Product helped_product(const Call& call, Product product, std::int64_t terms,
                       const Tensor& output) {
  constexpr double least_helped_products = 0x1p27;
  if (!call.product_helper ||
      static_cast<double>(terms) * static_cast<double>(output.size()) < least_helped_products) {
    return product;
  }
  return [&call, product = std::move(product)](const Tensor& a, const Tensor& b) {
    std::optional<Tensor> helped = call.product_helper(call.node, a, b);
    return helped ? std::move(*helped) : product(a, b);
  };
}

Tensor product_budget(const Call& call, const Product& product, std::int64_t terms,
                      const Tensor& output) {
  const Tensor& a = call.inputs[0].value();
  const Tensor& b = call.inputs[1].value();
  const SumError sum_error(call.on(a.dtype()), terms);
  const Tensor magnitudes = product(magnitudes_of(a), magnitudes_of(b));
  Tensor budget = tabulate(DType::float64, output.shape(), [&](std::int64_t i) {
    return sum_error(magnitudes.get(i), output.get(i));
  });
  for (const int slot : {0, 1}) {
    const auto& errors = call.input_errors[slot];
    if (!errors) continue;
    // Inherited errors add as independent ones do, or else all lean one way and scale the result.
    const Tensor squares =
        product(squares_of(slot == 0 ? *errors : a), squares_of(slot == 0 ? b : *errors));
    const double lean = overall_relative_error(slot == 0 ? a : b, *errors);
    budget = tabulate(DType::float64, output.shape(), [&](std::int64_t i) {
      return budget.get(i) + 2 * std::sqrt(squares.get(i)) + lean * std::abs(output.get(i));
    });
  }
  return budget;
}

Tensor with_bias_budget(const Call& call, const Tensor& budget, const Broadcast& bias,
                        const Broadcast& bias_error, std::int64_t terms, const Tensor& output) {
  if (bias.is_absent()) return budget;
  const SumError sum_error(call.on(output.dtype()), terms);
  const double stored = storage_roundoff(call.on(output.dtype()));
  return tabulate(DType::float64, output.shape(), [&](std::int64_t i) {
    return budget.get(i) + sum_error(std::abs(bias(i)), 0) +
           stored * std::abs(output.get(i) - bias(i)) + bias_error(i);
  });
}

}  // namespace opgauge
