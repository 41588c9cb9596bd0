// Concat and Split.
#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "ops/shape/moving.hpp"

namespace opgauge {
namespace {

std::size_t joined_axis(const Node& node, const Operands& inputs) {
  const std::int64_t axis = node.opset < 4 && node.op == "ai.onnx.Concat"
                                ? node.attribute<std::int64_t>("axis").value_or(1)
                            : node.op == "ai.onnx.Split"
                                ? node.attribute<std::int64_t>("axis").value_or(0)
                                : integer_attribute(node, "axis");
  return resolve_axis(axis, layout_at(inputs, 0).shape.size());
}

// Where a part that begins at `start` along the axis lies in the whole.
std::pair<Layout, std::int64_t> part_within(const Tensor& whole, std::size_t axis,
                                            std::int64_t start, const Shape& shape) {
  const Shape strides = dense_strides(whole.shape());
  const std::int64_t offset = element_count(shape) > 0 ? start * strides[axis] : 0;
  return {{whole.dtype(), shape, strides},
          offset * static_cast<std::int64_t>(size_of(whole.dtype()))};
}

std::vector<Layout> infer_concat(const Node& node, const Operands& inputs) {
  require_all_alike(inputs);
  const std::size_t axis = joined_axis(node, inputs);
  Shape whole = layout_at(inputs, 0).shape;
  for (std::size_t slot = 1; slot < inputs.size(); ++slot) {
    require_rank(inputs, slot, whole.size(), whole.size());
    Shape part = whole;
    part[axis] = layout_at(inputs, slot).shape[axis];
    require_shape(inputs, slot, part);
    if (__builtin_add_overflow(whole[axis], part[axis], &whole[axis])) fail("the axis is too long");
  }
  return {{layout_at(inputs, 0).dtype, whole}};
}

Tensors evaluate_concat(const Call& call) {
  const std::size_t axis = joined_axis(call.node, call.operands);
  const Layout layout = infer_concat(call.node, call.operands).front();
  Tensor whole = Tensor::uninitialized(layout.dtype, layout.shape);
  std::int64_t start = 0;
  for (std::size_t slot = 0; slot < call.inputs.size(); ++slot) {
    const Tensor& part = call.input(slot);
    const auto [view, offset] = part_within(whole, axis, start, part.shape());
    scatter(part, view, whole.data() + offset);
    start += part.shape()[axis];
  }
  return {whole};
}

// Without lengths, the parts are equal but for a shorter last one.
std::vector<Layout> infer_split(const Node& node, const Operands& inputs) {
  const std::size_t axis = joined_axis(node, inputs);
  Layout part{layout_at(inputs, 0).dtype, layout_at(inputs, 0).shape};
  const std::int64_t extent = part.shape[axis];
  const std::int64_t count = std::ssize(node.outputs);
  if (node.attribute<std::int64_t>("num_outputs").value_or(count) != count) {
    fail("'num_outputs' is not the number of outputs, {}", count);
  }
  Shape lengths = integers_of(node, "split", inputs, 1).value_or(Shape());
  if (lengths.empty() && count > 0) {
    lengths.assign(count, extent / count + (extent % count > 0 ? 1 : 0));
    lengths.back() = extent - (count - 1) * lengths.front();
  }
  const auto fits = [&](std::int64_t length) { return length >= 0 && length <= extent; };
  if (std::ssize(lengths) != count || !std::ranges::all_of(lengths, fits) ||
      std::accumulate(lengths.begin(), lengths.end(), __int128_t{0}) != extent) {
    fail("the lengths {} do not split an extent of {} into {} outputs", lengths, extent, count);
  }
  std::vector<Layout> parts;
  for (const std::int64_t length : lengths) {
    part.shape[axis] = length;
    parts.push_back(part);
  }
  return parts;
}

Tensors evaluate_split(const Call& call) {
  const std::size_t axis = joined_axis(call.node, call.operands);
  const Tensor& whole = call.input(0);
  Tensors parts;
  std::int64_t start = 0;
  for (const Layout& part : infer_split(call.node, call.operands)) {
    const auto [view, offset] = part_within(whole, axis, start, part.shape);
    parts.emplace_back(gather(view, whole.data() + offset));
    start += part.shape[axis];
  }
  return parts;
}

}  // namespace

Definitions joining_ops() {
  return {moving(onnx_op("Concat"), infer_concat, evaluate_concat),
          moving(onnx_op("Split", {with_role("split", Role::shape)}), infer_split, evaluate_split)};
}

}  // namespace opgauge
