#include "ops/matmul/matmul.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"
#include "ops/products.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// For each matrix of the output, the number of the operand's matrix that it takes.
Broadcast matrix_numbers(const Shape& own_batch, const Shape& batch) {
  return {tabulate(DType::int64, own_batch, std::identity()), batch};
}

Tensor multiply_integers(const MatMulGeometry& sizes, const Tensor& a, const Tensor& b) {
  const Broadcast a_numbers = matrix_numbers(sizes.a_batch, sizes.batch);
  const Broadcast b_numbers = matrix_numbers(sizes.b_batch, sizes.batch);
  const Shape left = a.to_integers();
  const Shape right = b.to_integers();
  return tabulate(a.dtype(), sizes.output_shape, [&](std::int64_t i) {
    const std::int64_t matrix = i / (sizes.rows * sizes.columns);
    const std::int64_t row =
        a_numbers.source_of(matrix) * sizes.rows + i / sizes.columns % sizes.rows;
    const std::int64_t first = b_numbers.source_of(matrix) * sizes.terms;
    std::uint64_t sum = 0;
    for (std::int64_t term = 0; term < sizes.terms; ++term) {
      sum += static_cast<std::uint64_t>(left[row * sizes.terms + term]) *
             static_cast<std::uint64_t>(right[(first + term) * sizes.columns + i % sizes.columns]);
    }
    return sum;
  });
}

Tensors evaluate_matmul(const Call& call) {
  const MatMulGeometry sizes = matmul_geometry(call.operands);
  const Tensor& a = call.inputs[0].value();
  const Tensor& b = call.inputs[1].value();
  if (!is_floating(a.dtype())) return {multiply_integers(sizes, a, b)};
  return {multiply_floats(sizes, rounded_to(DType::float64, a), rounded_to(DType::float64, b))};
}

Tensors matmul_budget(const Call& call, const Tensors& outputs) {
  const MatMulGeometry sizes = matmul_geometry(call.operands);
  const Tensor& y = outputs[0].value();
  const Product product =
      helped_product(call, std::bind_front(multiply_floats, sizes), sizes.terms, y);
  return {product_budget(call, product, sizes.terms, y)};
}

}  // namespace

Tensor multiply_floats(const MatMulGeometry& sizes, const Tensor& a, const Tensor& b) {
  constexpr std::int64_t side = 128;
  Tensor y = Tensor::uninitialized(DType::float64, sizes.output_shape);
  if (y.size() == 0) return y;
  const Broadcast a_numbers = matrix_numbers(sizes.a_batch, sizes.batch);
  const Broadcast b_numbers = matrix_numbers(sizes.b_batch, sizes.batch);
  const std::int64_t across = (sizes.columns + side - 1) / side;
  const std::int64_t tiles = across * ((sizes.rows + side - 1) / side);
  const std::int64_t tasks = element_count(sizes.batch) * tiles;
  parallel_ranges(tasks, grain_for(y.size() / tasks * sizes.terms / 8), [&](auto begin, auto end) {
    for (std::int64_t task = begin; task < end; ++task) {
      const std::int64_t matrix = task / tiles;
      const std::int64_t top = task % tiles / across * side;
      const std::int64_t left = task % across * side;
      const std::int64_t a_start = (a_numbers.source_of(matrix) * sizes.rows + top) * sizes.terms;
      const std::int64_t b_start = b_numbers.source_of(matrix) * sizes.terms * sizes.columns + left;
      multiply_matrices(
          {a.data<double>() + a_start, std::min(side, sizes.rows - top), sizes.terms, sizes.terms},
          {b.data<double>() + b_start, sizes.terms, std::min(side, sizes.columns - left),
           sizes.columns},
          y.data<double>() + (matrix * sizes.rows + top) * sizes.columns + left, sizes.columns);
    }
  });
  return y;
}

MatMulGeometry matmul_geometry(const Operands& inputs) {
  require_numeric(inputs);
  require_same_dtype(inputs, {0, 1});
  const Shape& a = layout_at(inputs, 0).shape;
  const Shape& b = layout_at(inputs, 1).shape;
  if (a.empty() || b.empty() || a.back() != b[b.size() == 1 ? 0 : b.size() - 2]) {
    fail("shapes {} and {} cannot be multiplied", format_shape(a), format_shape(b));
  }
  MatMulGeometry sizes{.terms = a.back()};
  if (a.size() > 1) sizes.a_batch.assign(a.begin(), a.end() - 2);
  if (b.size() > 1) sizes.b_batch.assign(b.begin(), b.end() - 2);
  sizes.batch = sizes.output_shape = broadcast_shapes(sizes.a_batch, sizes.b_batch);
  if (a.size() > 1) sizes.output_shape.push_back(sizes.rows = a[a.size() - 2]);
  if (b.size() > 1) sizes.output_shape.push_back(sizes.columns = b.back());
  return sizes;
}

Definition matmul_definition() {
  return {.schema = {"ai.onnx.MatMul", {{{"a", "A"}}, {{"b", "B"}}}, {{{"y", "Y"}}}},
          .infer = [](const Node&, const Operands& inputs) -> std::vector<Layout> {
            return {{layout_at(inputs, 0).dtype, matmul_geometry(inputs).output_shape}};
          },
          .evaluate = evaluate_matmul,
          .budget = matmul_budget,
          .flops =
              [](const Node&, const Operands& inputs) {
                const MatMulGeometry sizes = matmul_geometry(inputs);
                return 2.0 * element_count(sizes.output_shape) * sizes.terms;
              }};
}

}  // namespace opgauge
