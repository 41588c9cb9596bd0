#include "ops/conv/conv.hpp"

#include <cmath>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"
#include "ops/products.hpp"
#include "ops/rounding.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// Without the bias. The input values under each window become a row, to be multiplied by w's rows.
Tensor convolve(const ConvGeometry& conv, const Tensor& x, const Tensor& w) {
  Tensor y = Tensor::uninitialized(DType::float64, conv.output_shape());
  if (y.size() == 0) return y;
  const std::int64_t terms = conv.terms();
  const std::int64_t input_plane = element_count(conv.window.input);
  const std::int64_t output_plane = element_count(conv.window.output);
  const auto convolve_tile = [&](const WindowTile& tile) {
    std::vector<double> patches(tile.count * terms);
    double* next = patches.data();
    for (std::int64_t position = 0; position < tile.count; ++position) {
      for (std::int64_t channel = 0; channel < conv.group_inputs; ++channel) {
        const double* plane =
            x.data<double>() + (tile.plane * conv.group_inputs + channel) * input_plane;
        for (const std::int64_t source : tile.sources_of(position)) {
          *next++ = source >= 0 ? plane[source] : 0;
        }
      }
    }
    const std::int64_t group = tile.plane % conv.groups;
    multiply_matrices(
        {w.data<double>() + group * conv.group_outputs * terms, conv.group_outputs, terms, terms},
        Matrix{patches.data(), tile.count, terms, terms}.transposed(),
        y.data<double>() + tile.plane * conv.group_outputs * output_plane + tile.first,
        output_plane);
  };
  for_each_tile(conv.window, conv.batch * conv.groups, conv.group_inputs * conv.group_outputs,
                convolve_tile);
  return y;
}

Tensors evaluate_conv(const Call& call) {
  const ConvGeometry conv = conv_geometry(call.node, call.operands);
  const Tensor sums = convolve(conv, rounded_to(DType::float64, call.inputs[0].value()),
                               rounded_to(DType::float64, call.inputs[1].value()));
  const Broadcast bias = Broadcast::per_channel(call.inputs[2], sums.shape());
  return {tabulate(call.inputs[0].value().dtype(), sums.shape(),
                   [&](std::int64_t i) { return sums.get(i) + bias(i); })};
}

Tensors conv_budget(const Call& call, const Tensors& outputs) {
  const ConvGeometry conv = conv_geometry(call.node, call.operands);
  const Tensor& y = outputs[0].value();
  const Product product = helped_product(call, std::bind_front(convolve, conv), conv.terms(), y);
  const Tensor budget = product_budget(call, product, conv.terms(), y);
  return {with_bias_budget(call, budget, Broadcast::per_channel(call.inputs[2], y.shape()),
                           Broadcast::per_channel(call.input_errors[2], y.shape()), conv.terms(),
                           y)};
}

}  // namespace

Shape ConvGeometry::output_shape() const {
  Shape shape = {batch, groups * group_outputs};
  shape.insert(shape.end(), window.output.begin(), window.output.end());
  return shape;
}

ConvGeometry conv_geometry(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  require_same_dtype(inputs, {0, 1, 2});
  const Shape& x = layout_at(inputs, 0).shape;
  const Shape& w = layout_at(inputs, 1).shape;
  if (x.size() < 3 || w.size() != x.size()) {
    fail("x {} and w {} need the same rank, of 3 or more", format_shape(x), format_shape(w));
  }
  const std::int64_t groups = node.attribute<std::int64_t>("group").value_or(1);
  if (groups < 1 || x[1] % groups != 0 || x[1] / groups != w[1] || w[0] % groups != 0) {
    fail("with group {}, w {} does not fit the {} channels of x", groups, format_shape(w), x[1]);
  }
  const Shape kernel(w.begin() + 2, w.end());
  if (node.attribute<Shape>("kernel_shape").value_or(kernel) != kernel) {
    fail("'kernel_shape' differs from the {} of w", format_shape(kernel));
  }
  if (has_input(inputs, 2) && layout_at(inputs, 2).shape != Shape{w[0]}) {
    fail("the bias needs shape [{}], not {}", w[0], format_shape(layout_at(inputs, 2).shape));
  }
  return {x[0], groups, w[1], w[0] / groups, resolve_window(node, x, kernel)};
}

Definition conv_definition() {
  return {.schema = {"ai.onnx.Conv",
                     {{{"x", "X"}},
                      {.names = {"w", "W"}, .finite_only = true},
                      {.names = {"bias", "B"}, .optional = true, .finite_only = true}},
                     {{{"y", "Y"}}},
                     window_attributes({{"group"}})},
          .infer = [](const Node& node, const Operands& inputs) -> std::vector<Layout> {
            return {{layout_at(inputs, 0).dtype, conv_geometry(node, inputs).output_shape()}};
          },
          .evaluate = evaluate_conv,
          .budget = conv_budget,
          .flops =
              [](const Node& node, const Operands& inputs) {
                const ConvGeometry conv = conv_geometry(node, inputs);
                return 2.0 * element_count(conv.output_shape()) * conv.terms();
              }};
}

}  // namespace opgauge
