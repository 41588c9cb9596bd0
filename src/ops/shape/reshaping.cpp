// Ops that give all of their input's elements under another shape, in order or transposed.
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "ops/shape/moving.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

// The output's shape, and the view of the input whose elements fill it in order.
struct Rearrangement {
  Shape shape;
  Shape view_shape;  // with `view_strides`; both empty if the order stays
  Shape view_strides;
};

using Rearrange = Rearrangement (*)(const Node& node, const Operands& inputs, const Shape& x);

Rearrangement reshaped(const Node& node, const Operands& inputs, const Shape& x) {
  const auto given = integers_of(node, "shape", inputs, 1);
  if (!given) fail("'shape' is missing");
  Shape shape = *given;
  const bool copies_zeros = !flag_attribute(node, "allowzero", false);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && copies_zeros && axis < x.size()) shape[axis] = x[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t others = element_count(shape);
    *open = others > 0 ? element_count(x) / others : 0;
  }
  if (element_count(shape) != element_count(x)) {
    fail("shape {} cannot be reshaped to {}", format_shape(x), *given);
  }
  return {shape};
}

Rearrangement flattened(const Node& node, const Operands&, const Shape& x) {
  const std::int64_t given = integer_attribute(node, "axis");
  const std::size_t axis = given == std::ssize(x) ? x.size() : resolve_axis(given, x.size());
  const AxisSplit split = split_at(x, axis, axis);
  return {{split.outer, split.inner}};
}

Rearrangement squeezed(const Node& node, const Operands& inputs, const Shape& x) {
  const auto axes = resolve_axes(integers_of(node, "axes", inputs, 1).value_or(Shape()), x.size());
  Shape shape;
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    const bool goes = axes.empty() ? x[axis] == 1 : std::ranges::count(axes, axis) > 0;
    if (goes && x[axis] != 1) fail("axis {} has extent {}, not 1", axis, x[axis]);
    if (!goes) shape.push_back(x[axis]);
  }
  return {shape};
}

Rearrangement unsqueezed(const Node& node, const Operands& inputs, const Shape& x) {
  const auto given = integers_of(node, "axes", inputs, 1);
  if (!given) fail("'axes' is missing");
  if (given->size() > max_rank) fail("'axes' has {} values, over {}", given->size(), max_rank);
  std::vector<std::size_t> axes = resolve_axes(*given, x.size() + given->size());
  std::ranges::sort(axes);
  Shape shape = x;
  for (const std::size_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return {shape};
}

Rearrangement transposed_parts(Shape shape, const Shape& parts, const Shape& order) {
  const Shape strides = dense_strides(parts);
  Rearrangement result{std::move(shape)};
  for (const std::int64_t axis : order) {
    result.view_shape.push_back(parts[axis]);
    result.view_strides.push_back(strides[axis]);
  }
  return result;
}

std::int64_t block_side(const Node& node, const Operands& inputs) {
  require_rank(inputs, 0, 4, 4);
  const std::int64_t side = integer_attribute(node, "blocksize");
  if (side < 1 || side > 1 << 15) fail("'blocksize' must be from 1 to 32768, not {}", side);
  return side;
}

Rearrangement depth_to_space(const Node& node, const Operands& inputs, const Shape& x) {
  const std::int64_t side = block_side(node, inputs);
  if (x[1] % (side * side) != 0) fail("{} channels are no multiple of {}^2", x[1], side);
  const std::int64_t depth = x[1] / (side * side);
  const Shape shape = {x[0], depth, element_count(Shape{x[2], side}),
                       element_count(Shape{x[3], side})};
  if (choice_attribute(node, "mode", {"DCR", "CRD"}) == 0) {
    return transposed_parts(shape, {x[0], side, side, depth, x[2], x[3]}, {0, 3, 4, 1, 5, 2});
  }
  return transposed_parts(shape, {x[0], depth, side, side, x[2], x[3]}, {0, 1, 4, 2, 5, 3});
}

Rearrangement space_to_depth(const Node& node, const Operands& inputs, const Shape& x) {
  const std::int64_t side = block_side(node, inputs);
  if (x[2] % side != 0 || x[3] % side != 0) {
    fail("{} by {} is no whole number of blocks of {}", x[2], x[3], side);
  }
  return transposed_parts({x[0], element_count(Shape{x[1], side, side}), x[2] / side, x[3] / side},
                          {x[0], x[1], x[2] / side, side, x[3] / side, side}, {0, 3, 5, 1, 2, 4});
}

Rearrangement tiled(const Node& node, const Operands& inputs, const Shape& x) {
  if (node.opset < 6) fail<Declined>("its form before opset 6 is not covered");
  const Shape repeats = integers_at(inputs, 1).value_or(Shape());
  if (repeats.size() != x.size()) fail("'repeats' needs {} values, not {}", x.size(), repeats);
  const Shape strides = dense_strides(x);
  Rearrangement result;
  for (std::size_t axis = 0; axis < x.size(); ++axis) {
    result.shape.push_back(element_count(Shape{repeats[axis], x[axis]}));
    result.view_shape.insert(result.view_shape.end(), {repeats[axis], x[axis]});
    result.view_strides.insert(result.view_strides.end(), {0, strides[axis]});
  }
  return result;
}

Definition rearranging(OpSchema schema, Rearrange rearrange) {
  return moving(
      std::move(schema),
      [rearrange](const Node& node, const Operands& inputs) -> std::vector<Layout> {
        const Layout& x = layout_at(inputs, 0);
        return {{x.dtype, rearrange(node, inputs, x.shape).shape}};
      },
      [rearrange](const Call& call) -> Tensors {
        const Tensor& x = call.input(0);
        const auto [shape, view_shape, view_strides] =
            rearrange(call.node, call.operands, x.shape());
        if (view_shape.empty()) return {x.reshaped(shape)};
        return {gather({x.dtype(), view_shape, view_strides}, x.data()).reshaped(shape)};
      });
}

std::vector<Layout> infer_dropout(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0, 1});
  if (has_input(inputs, 2) && setting_at(inputs, 2) != 0 &&
      (!has_input(inputs, 1) || setting_at(inputs, 1) != 0)) {
    fail<Declined>("in training it is random");
  }
  const Layout& x = layout_at(inputs, 0);
  return {x, {node.opset < 10 ? x.dtype : DType::boolean, x.shape}};
}

Definition dropout_definition() {
  Definition definition =
      moving(onnx_op("Dropout", {scalar_setting("ratio"), scalar_setting("training_mode")}),
             infer_dropout, [](const Call& call) -> Tensors {
               const Layout mask = infer_dropout(call.node, call.operands)[1];
               return {call.input(0), tabulate(mask.dtype, mask.shape, [](auto) { return 1.0; })};
             });
  definition.budget = [](const Call& call, const Tensors&) {
    return Tensors{call.input_errors[0]};
  };
  return definition;
}

}  // namespace

Definitions reshaping_ops() {
  return {
      rearranging(onnx_op("Identity"),
                  [](const Node&, const Operands&, const Shape& x) { return Rearrangement{x}; }),
      rearranging(onnx_op("Reshape", {with_role("shape", Role::shape)}), reshaped),
      rearranging(onnx_op("Flatten"), flattened),
      rearranging(onnx_op("Squeeze", {with_role("axes", Role::shape)}), squeezed),
      rearranging(onnx_op("Unsqueeze", {with_role("axes", Role::shape)}), unsqueezed),
      rearranging(onnx_op("DepthToSpace"), depth_to_space),
      rearranging(onnx_op("SpaceToDepth"), space_to_depth),
      rearranging(onnx_op("Tile", {with_role("repeats", Role::shape)}), tiled),
      dropout_definition(),
  };
}

}  // namespace opgauge
