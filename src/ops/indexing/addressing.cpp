#include "ops/indexing/addressing.hpp"

#include "core/error.hpp"

namespace opgauge {
namespace {

Shape elements_shape(const Node& node, const Operands& inputs) {
  const Shape& data = layout_at(inputs, 0).shape;
  const std::size_t axis = indexed_axis(node, inputs);
  require_rank(inputs, 1, data.size(), data.size());
  const Shape& indices = layout_at(inputs, 1).shape;
  for (std::size_t other = 0; other < data.size(); ++other) {
    if (other == axis || indices[other] <= data[other]) continue;
    fail("the indices {} pass the data {} along axis {}", format_shape(indices), format_shape(data),
         other);
  }
  return indices;
}

Runs element_runs(const Call& call) {
  const Tensor& indices = call.input(1);
  const Shape& data = call.input(0).shape();
  const Shape strides = dense_strides(data);
  const std::size_t indexed = indexed_axis(call.node, call.operands);
  Runs runs{Shape(indices.size())};
  for (std::int64_t i = 0; i < indices.size(); ++i) {
    std::int64_t rest = i;
    for (std::size_t axis = data.size(); axis-- > 0; rest /= indices.shape()[axis]) {
      const std::int64_t place = axis == indexed ? checked_place(indices.get_integer(i), data[axis])
                                                 : rest % indices.shape()[axis];
      runs.starts[i] += place * strides[axis];
    }
  }
  return runs;
}

Domain axis_range(const Node& node, const Operands& inputs, std::size_t) {
  return {0, static_cast<double>(layout_at(inputs, 0).shape[indexed_axis(node, inputs)]) - 1};
}

std::int64_t batch_rank(const Node& node) {
  return node.attribute<std::int64_t>("batch_dims").value_or(0);
}

Shape tuples_shape(const Node& node, const Operands& inputs) {
  require_integers(inputs, {1});
  require_rank(inputs, 1, 1);
  const Shape& data = layout_at(inputs, 0).shape;
  const Shape& indices = layout_at(inputs, 1).shape;
  const std::int64_t batch = batch_rank(node);
  if (batch < 0 || batch >= std::ssize(indices) || indices.back() > std::ssize(data) - batch ||
      !std::equal(data.begin(), data.begin() + batch, indices.begin())) {
    fail("with {} batch axes, the indices {} do not suit the data {}", batch, format_shape(indices),
         format_shape(data));
  }
  Shape shape(indices.begin(), indices.end() - 1);
  shape.insert(shape.end(), data.begin() + batch + indices.back(), data.end());
  return shape;
}

Runs tuple_runs(const Call& call) {
  const Tensor& indices = call.input(1);
  const Shape& data = call.input(0).shape();
  const std::int64_t batch = batch_rank(call.node);
  const std::int64_t width = indices.shape().back();
  const AxisSplit tuples = split_at(indices.shape(), batch, indices.shape().size() - 1);
  Runs runs{Shape(tuples.outer * tuples.extent), split_at(data, batch, batch + width).inner};
  for (std::int64_t i = 0; i < std::ssize(runs.starts); ++i) {
    std::int64_t start = i / tuples.extent;
    for (std::int64_t axis = 0; axis < width; ++axis) {
      const std::int64_t extent = data[batch + axis];
      start = start * extent + checked_place(indices.get_integer(i * width + axis), extent);
    }
    runs.starts[i] = start * runs.length;
  }
  return runs;
}

// One range serves all columns of the tuples.
Domain tuple_range(const Node& node, const Operands& inputs, std::size_t) {
  const auto first = layout_at(inputs, 0).shape.begin() + batch_rank(node);
  const auto end = first + layout_at(inputs, 1).shape.back();
  return {0, first == end ? 0 : static_cast<double>(*std::min_element(first, end)) - 1};
}

}  // namespace

Addressing by_elements() {
  return {elements_shape, element_runs, axis_range};
}

Addressing by_tuples() {
  return {tuples_shape, tuple_runs, tuple_range};
}

std::size_t indexed_axis(const Node& node, const Operands& inputs) {
  require_integers(inputs, {1});
  return resolve_axis(integer_attribute(node, "axis"), layout_at(inputs, 0).shape.size());
}

}  // namespace opgauge
