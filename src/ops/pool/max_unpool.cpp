// MaxUnpool: zeros, but for each value at its index, which counts through the whole output.
#include "core/error.hpp"
#include "ops/cast/cast.hpp"
#include "ops/indexing/scatter.hpp"

namespace opgauge {
namespace {

// The shape of the pool's input, without what its last window left over.
Shape unpooled_shape(const Node& node, const Operands& inputs) {
  require_rank(inputs, 0, 3);
  Shape shape = layout_at(inputs, 0).shape;
  const std::size_t rank = shape.size() - 2;
  const auto list = [&](std::string_view name, const Shape& fallback, std::size_t count) {
    Shape values = node.attribute<Shape>(name).value_or(fallback);
    const auto is_sane = [](std::int64_t value) { return value >= 0 && value < 1 << 20; };
    if (values.size() != count || !std::ranges::all_of(values, is_sane)) {
      fail("'{}' needs {} values from 0 to 2^20", name, count);
    }
    return values;
  };
  const Shape kernel = list("kernel_shape", {}, rank);
  const Shape strides = list("strides", Shape(rank, 1), rank);
  const Shape pads = list("pads", Shape(2 * rank), 2 * rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape[axis + 2] = element_count(Shape{shape[axis + 2], strides[axis]}) - strides[axis] +
                      kernel[axis] - pads[axis] - pads[rank + axis];
  }
  element_count(shape);
  return shape;
}

std::vector<Layout> infer_unpool(const Node& node, const Operands& inputs) {
  require_floating(inputs, {0});
  require_integers(inputs, {1});
  require_shape(inputs, 1, layout_at(inputs, 0).shape);
  const Shape shape = unpooled_shape(node, inputs);
  if (integers_at(inputs, 2).value_or(shape) != shape) {
    fail<Declined>(
        "ONNX's tests and ONNX Runtime disagree on where indices point in a larger output");
  }
  return {{layout_at(inputs, 0).dtype, shape}};
}

Runs unpooled_places(const Call& call, const Shape& shape) {
  Runs runs{call.input(1).to_integers()};
  for (std::int64_t& start : runs.starts) start = checked_place(start, element_count(shape));
  return runs;
}

}  // namespace

Definition max_unpool_definition() {
  return {
      .schema = onnx_op("MaxUnpool", {finite_operand("X"), with_role("I", Role::bounded),
                                      shape_setting("output_shape")}),
      .infer = infer_unpool,
      .evaluate = [](const Call& call) -> Tensors {
        const Tensor zeros(call.input(0).dtype(), unpooled_shape(call.node, call.operands));
        return {scatter_runs(zeros, unpooled_places(call, zeros.shape()), call.input(0))};
      },
      .match = Match::value,
      .budget = [](const Call& call, const Tensors& outputs) -> Tensors {
        const Tensor& y = outputs[0].value();
        const Runs runs = unpooled_places(call, y.shape());
        Tensor room = room_between_updates(runs, call.input(0), y);
        for (std::int64_t i = 0; i < std::ssize(runs.starts); ++i) {
          room.set(runs.starts[i], room.get(runs.starts[i]) + call.error_at(0, i));
        }
        return {unless_all_zero(room)};
      },
      .leaves_room = true,
      .integer_range =
          [](const Node& node, const Operands& inputs, std::size_t) {
            return Domain{0, static_cast<double>(element_count(unpooled_shape(node, inputs))) - 1};
          }};
}

}  // namespace opgauge
