// Gemm: alpha * A * B + beta * C. With a beta of 0, C is not read.
#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/exact.hpp"
#include "ops/matmul/matmul.hpp"
#include "ops/products.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

constexpr std::array transpose_flags = {"transA", "transB"};

Operands as_multiplied(const Node& node, Operands inputs) {
  for (const std::size_t slot : {0, 1}) {
    require_rank(inputs, slot, 2, 2);
    Layout& layout = inputs[slot].value().layout;
    if (integer_attribute(node, transpose_flags.at(slot)) == 0) continue;
    layout = {layout.dtype, {layout.shape[1], layout.shape[0]}};
  }
  return inputs;
}

// The same call, with A, B and their errors transposed as the attributes ask.
Call as_multiplied(const Call& call) {
  Call plain = call;
  plain.operands = as_multiplied(call.node, call.operands);
  for (const std::size_t slot : {0, 1}) {
    if (integer_attribute(call.node, transpose_flags.at(slot)) == 0) continue;
    const Shape& shape = layout_at(plain.operands, slot).shape;
    for (auto* tensor : {&plain.inputs[slot], &plain.input_errors[slot]}) {
      if (*tensor) *tensor = gather({(*tensor)->dtype(), shape, {1, shape[0]}}, (*tensor)->data());
    }
  }
  return plain;
}

std::vector<Layout> infer_gemm(const Node& node, const Operands& inputs) {
  const Shape shape = matmul_geometry(as_multiplied(node, inputs)).output_shape;
  require_same_dtype(inputs, {0, 2});
  if (has_input(inputs, 2)) broadcast_strides(layout_at(inputs, 2), shape);
  return {{layout_at(inputs, 0).dtype, shape}};
}

std::optional<Tensor> scaled(const std::optional<Tensor>& values, double factor) {
  if (!values || factor == 0) return std::nullopt;
  return tabulate(DType::float64, values->shape(),
                  [&](std::int64_t i) { return factor * values->get(i); });
}

// ONNX keeps real attributes as float32.
double gemm_factor(const Node& node, std::string_view name) {
  return static_cast<float>(real_attribute(node, name));
}

Tensors evaluate_gemm(const Call& call) {
  const Call plain = as_multiplied(call);
  const Tensor sums =
      multiply_floats(matmul_geometry(plain.operands), rounded_to(DType::float64, plain.input(0)),
                      rounded_to(DType::float64, plain.input(1)));
  const double alpha = gemm_factor(call.node, "alpha");
  const Broadcast bias(scaled(call.inputs[2], gemm_factor(call.node, "beta")), sums.shape());
  Tensor y = Tensor::uninitialized(call.input(0).dtype(), sums.shape());
  for (std::int64_t i = 0; i < y.size(); ++i) set_exactly(y, i, alpha * sums.get(i) + bias(i));
  return {y};
}

Tensors gemm_budget(const Call& call, const Tensors& outputs) {
  const Call plain = as_multiplied(call);
  const MatMulGeometry sizes = matmul_geometry(plain.operands);
  const Tensor& y = outputs[0].value();
  const double alpha = gemm_factor(call.node, "alpha");
  const double beta = gemm_factor(call.node, "beta");
  const Broadcast bias(scaled(call.inputs[2], beta), y.shape());
  const Broadcast bias_error(scaled(call.input_errors[2], std::abs(beta)), y.shape());
  const Tensor sums = tabulate(DType::float64, y.shape(), [&](std::int64_t i) {
    return alpha == 0 ? 0 : (y.get(i) - bias(i)) / alpha;
  });
  const Tensor of_sums =
      product_budget(plain, std::bind_front(multiply_floats, sizes), sizes.terms, sums);
  // Either term may be stored before it is scaled, or after.
  const double stored = storage_roundoff(call.on(y.dtype()));
  const Tensor of_terms = tabulate(DType::float64, y.shape(), [&](std::int64_t i) {
    return std::abs(alpha) * (of_sums.get(i) + (alpha == 1 ? 0 : stored * std::abs(sums.get(i)))) +
           (beta == 1 ? 0 : stored * std::abs(bias(i)));
  });
  return {with_bias_budget(call, of_terms, bias, bias_error, sizes.terms, y)};
}

}  // namespace

Definition gemm_definition() {
  return {.schema = onnx_op("Gemm", {with_role("A", Role::bounded),
                                     with_role("B", Role::bounded),
                                     {.names = {"C"}, .role = Role::bounded, .finite_only = true}}),
          .infer = infer_gemm,
          .evaluate = evaluate_gemm,
          .budget = gemm_budget,
          .flops =
              [](const Node& node, const Operands& inputs) {
                const MatMulGeometry sizes = matmul_geometry(as_multiplied(node, inputs));
                return 2.0 * element_count(sizes.output_shape) * sizes.terms;
              },
          // Its factors are reals, so its integers must stay small enough for those.
          .integer_range =
              [](const Node&, const Operands&, std::size_t) {
                return Domain{-7, 7};
              }};
}

}  // namespace opgauge
