// MaxUnpool: zeros, but for each value at its index, which counts through the whole output.
#include "core/error.hpp"
#include "ops/cast/cast.hpp"
#include "ops/indexing/scatter.hpp"
#include "ops/pool/pool.hpp"

namespace opgauge {
namespace {

// The shape of the pool's input, without what its last window left over.
Shape least_unpooled_shape(const Node& node, const Operands& inputs) {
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
  const Shape least = least_unpooled_shape(node, inputs);
  const Shape shape = integers_at(inputs, 2).value_or(least);
  if (shape.size() != least.size()) fail("'output_shape' needs {} values", least.size());
  element_count(shape);
  return {{layout_at(inputs, 0).dtype, shape}};
}

Shape unpooled_shape(const Node& node, const Operands& inputs) {
  return infer_unpool(node, inputs).front().shape;
}

Runs unpooled_places(const Tensor& indices, const Shape& shape) {
  Runs runs{indices.to_integers()};
  for (std::int64_t& start : runs.starts) start = checked_place(start, element_count(shape));
  return runs;
}

}  // namespace

std::optional<Tensor> follow_unpool(const Problem& problem, const Tensors& inputs,
                                    const Tensor& got) {
  const Shape least = least_unpooled_shape(problem.nodes.front(), problem.inputs);
  const Shape& shape = got.shape();
  if (least == shape || !std::ranges::equal(least, shape, std::less_equal())) return std::nullopt;
  const Tensor& x = inputs[0].value();
  const Tensor& indices = inputs[1].value();
  const Tensor direct = scatter_runs(Tensor(x.dtype(), shape), unpooled_places(indices, shape), x);
  if (x.size() == 0 || std::ranges::max(indices.to_integers()) >= element_count(least))
    return std::nullopt;
  Tensor padded(x.dtype(), shape);
  scatter(scatter_runs(Tensor(x.dtype(), least), unpooled_places(indices, least), x),
          {x.dtype(), least, dense_strides(shape)}, padded.data());
  std::int64_t lead = 0;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    lead += (got.get(i) == padded.get(i) ? 1 : 0) - (got.get(i) == direct.get(i) ? 1 : 0);
  }
  return lead > 0 ? padded : direct;
}

Definition max_unpool_definition() {
  return {
      .schema = onnx_op("MaxUnpool", {finite_operand("X"), with_role("I", Role::bounded),
                                      shape_setting("output_shape")}),
      .infer = infer_unpool,
      .evaluate = [](const Call& call) -> Tensors {
        const Tensor zeros(call.input(0).dtype(), unpooled_shape(call.node, call.operands));
        return {scatter_runs(zeros, unpooled_places(call.input(1), zeros.shape()), call.input(0))};
      },
      .match = Match::value,
      .budget = [](const Call& call, const Tensors& outputs) -> Tensors {
        const Tensor& y = outputs[0].value();
        const Runs runs = unpooled_places(call.input(1), y.shape());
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
