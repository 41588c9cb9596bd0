// ConvTranspose: each input value adds its product with the weights to the window that a Conv
// would have read for it.
#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/products.hpp"
#include "ops/tabulate.hpp"
#include "ops/window.hpp"

namespace opgauge {
namespace {

// x is [batch, groups * group_inputs, window.output...], w is [groups * group_inputs,
// group_outputs, window.kernel...] and y is [batch, groups * group_outputs, window.input...].
struct TransposedGeometry {
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t group_inputs;
  std::int64_t group_outputs;
  Window window;

  Shape output_shape() const {
    Shape shape = {batch, element_count(Shape{groups, group_outputs})};
    shape.insert(shape.end(), window.input.begin(), window.input.end());
    return shape;
  }

  // The most products that are summed for one output element.
  std::int64_t terms() const { return group_inputs * element_count(window.kernel); }
};

TransposedGeometry transposed_geometry(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  require_same_dtype(inputs, {0, 1, 2});
  require_rank(inputs, 0, 3);
  const Shape& x = layout_at(inputs, 0).shape;
  require_rank(inputs, 1, x.size(), x.size());
  const Shape& w = layout_at(inputs, 1).shape;
  const std::int64_t groups = integer_attribute(node, "group");
  if (groups < 1 || x[1] != w[0] || x[1] % groups != 0) {
    fail("with group {}, W {} does not fit the {} channels of X", groups, format_shape(w), x[1]);
  }
  const Shape kernel(w.begin() + 2, w.end());
  if (node.attribute<Shape>("kernel_shape").value_or(kernel) != kernel) {
    fail("'kernel_shape' differs from the {} of W", format_shape(kernel));
  }
  TransposedGeometry sizes{x[0], groups, x[1] / groups, w[1], transposed_window(node, x, kernel)};
  require_shape(inputs, 2, {sizes.output_shape()[1]});
  return sizes;
}

// Without the bias.
Tensor spread_products(const TransposedGeometry& sizes, const Tensor& x, const Tensor& w) {
  Tensor y(DType::float64, sizes.output_shape());
  const std::int64_t positions = element_count(sizes.window.output);
  if (y.size() == 0 || positions == 0) return y;
  const std::int64_t taps = element_count(sizes.window.kernel);
  const std::int64_t plane_size = element_count(sizes.window.input);
  const Tensor targets = tabulate(DType::int64, {taps, positions}, [&](std::int64_t i) {
    return source_of_tap(sizes.window, i % positions, i / positions);
  });
  const std::int64_t planes = y.size() / plane_size;
  parallel_ranges(planes, grain_for(sizes.terms() * positions), [&](auto begin, auto end) {
    std::vector<double> products(taps * positions);
    for (std::int64_t plane = begin; plane < end; ++plane) {
      const std::int64_t group = plane / sizes.group_outputs;  // counted through the batch
      const std::int64_t row_stride = sizes.group_outputs * taps;
      const double* weights = w.data<double>() + plane % sizes.group_outputs * taps +
                              group % sizes.groups * sizes.group_inputs * row_stride;
      multiply_matrices(Matrix{weights, sizes.group_inputs, taps, row_stride}.transposed(),
                        {x.data<double>() + group * sizes.group_inputs * positions,
                         sizes.group_inputs, positions, positions},
                        products.data(), positions);
      double* sums = y.data<double>() + plane * plane_size;
      for (std::int64_t i = 0; i < taps * positions; ++i) {
        const std::int64_t target = targets.data<std::int64_t>()[i];
        if (target >= 0) sums[target] += products[i];
      }
    }
  });
  return y;
}

Tensors evaluate_conv_transpose(const Call& call) {
  const Tensor sums = spread_products(transposed_geometry(call.node, call.operands),
                                      rounded_to(DType::float64, call.input(0)),
                                      rounded_to(DType::float64, call.input(1)));
  const Broadcast bias = Broadcast::per_channel(call.inputs[2], sums.shape());
  return {tabulate(call.input(0).dtype(), sums.shape(),
                   [&](std::int64_t i) { return sums.get(i) + bias(i); })};
}

Tensors conv_transpose_budget(const Call& call, const Tensors& outputs) {
  const TransposedGeometry sizes = transposed_geometry(call.node, call.operands);
  const Tensor& y = outputs[0].value();
  // Kernels store each tap's products before they add the taps up, as if the weights were rounded.
  Call staged = call;
  const Tensor& w = call.input(1);
  const double stored = storage_roundoff(call.on(w.dtype()));
  if (stored > working_roundoff(call.on(w.dtype()))) {
    staged.input_errors[1] = tabulate(DType::float64, w.shape(), [&](std::int64_t i) {
      return 2 * stored * std::abs(w.get(i)) + call.error_at(1, i);
    });
  }
  const Tensor of_sums =
      product_budget(staged, std::bind_front(spread_products, sizes), sizes.terms(), y);
  return {with_bias_budget(call, of_sums, Broadcast::per_channel(call.inputs[2], y.shape()),
                           Broadcast::per_channel(call.input_errors[2], y.shape()), sizes.terms(),
                           y)};
}

}  // namespace

Definition conv_transpose_definition() {
  return {.schema = onnx_op("ConvTranspose",
                            {finite_operand("X"), finite_operand("W"), finite_operand("B")}),
          .infer = [](const Node& node, const Operands& inputs) -> std::vector<Layout> {
            return {{layout_at(inputs, 0).dtype, transposed_geometry(node, inputs).output_shape()}};
          },
          .evaluate = evaluate_conv_transpose,
          .budget = conv_transpose_budget,
          .flops =
              [](const Node& node, const Operands& inputs) {
                const TransposedGeometry sizes = transposed_geometry(node, inputs);
                return 2.0 * element_count(layout_at(inputs, 0).shape) * sizes.group_outputs *
                       element_count(sizes.window.kernel);
              }};
}

}  // namespace opgauge
