// Gather, GatherElements and GatherND; and Compress and NonZero, whose sizes the data decide.
#include "core/error.hpp"
#include "ops/indexing/addressing.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

Shape gathered_shape(const Node& node, const Operands& inputs) {
  Shape shape = layout_at(inputs, 0).shape;
  const Shape& indices = layout_at(inputs, 1).shape;
  const auto place = shape.erase(shape.begin() + indexed_axis(node, inputs));
  shape.insert(place, indices.begin(), indices.end());
  return shape;
}

Tensors evaluate_gather(const Call& call) {
  const std::size_t axis = indexed_axis(call.node, call.operands);
  Shape places = call.input(1).to_integers();
  for (std::int64_t& place : places) place = checked_place(place, call.input(0).shape()[axis]);
  return {
      take_along(call.input(0), axis, places).reshaped(gathered_shape(call.node, call.operands))};
}

Tensors gather_runs(const Addressing& addressing, const Call& call) {
  const Runs runs = addressing.runs(call);
  Tensor y =
      Tensor::uninitialized(call.input(0).dtype(), addressing.shape(call.node, call.operands));
  for (std::int64_t i = 0; i < std::ssize(runs.starts); ++i) {
    copy_elements(y, i * runs.length, call.input(0), runs.starts[i], runs.length);
  }
  return {y};
}

Definition gathering(std::string_view op, const Addressing& addressing, Evaluate evaluate) {
  const auto shape_of = addressing.shape;
  Definition definition = moving(
      onnx_op(op, {with_role("indices", Role::bounded)}),
      [shape_of](const Node& node, const Operands& inputs) -> std::vector<Layout> {
        return {{layout_at(inputs, 0).dtype, shape_of(node, inputs)}};
      },
      std::move(evaluate));
  definition.elements_read = [shape_of](const Node& node, const Operands& inputs) {
    return element_count(shape_of(node, inputs));
  };
  definition.integer_range = addressing.index_range;
  return definition;
}

std::optional<std::size_t> compressed_axis(const Node& node, const Operands& inputs) {
  const auto axis = node.attribute<std::int64_t>("axis");
  if (!axis) return std::nullopt;
  return resolve_axis(*axis, layout_at(inputs, 0).shape.size());
}

std::vector<Layout> infer_compress(const Node& node, const Operands& inputs) {
  require_rank(inputs, 1, 1, 1);
  const auto axis = compressed_axis(node, inputs);
  Shape shape = axis ? layout_at(inputs, 0).shape : Shape(1);
  shape[axis.value_or(0)] = unknown_extent;
  return {{layout_at(inputs, 0).dtype, shape}};
}

Tensors evaluate_compress(const Call& call) {
  const auto axis = compressed_axis(call.node, call.operands);
  const Tensor x = axis ? call.input(0) : call.input(0).reshaped({call.input(0).size()});
  Shape places;
  for (std::int64_t i = 0; i < std::min(call.input(1).size(), x.shape()[axis.value_or(0)]); ++i) {
    if (call.input(1).get(i) != 0) places.push_back(i);
  }
  return {take_along(x, axis.value_or(0), places)};
}

Tensors evaluate_non_zero(const Call& call) {
  const Tensor& x = call.input(0);
  Shape found;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (x.get(i) != 0) found.push_back(i);
  }
  const Shape strides = dense_strides(x.shape());
  const std::int64_t count = std::ssize(found);
  return {tabulate(DType::int64, {std::ssize(strides), count}, [&](std::int64_t i) {
    return found[i % count] / strides[i / count] % x.shape()[i / count];
  })};
}

// Zeros stay where they are, and so the result does too.
std::optional<Tensor> with_same_zeros(const Call& call, std::uint64_t seed) {
  const Tensor& x = call.input(0);
  if (!is_floating(x.dtype()) || x.size() == 0) return std::nullopt;
  const Tensor others = similar_values(x, seed);
  return tabulate(x.dtype(), x.shape(), [&](std::int64_t i) {
    return x.get(i) == 0 || others.get(i) == 0 ? x.get(i) : others.get(i);
  });
}

}  // namespace

Definitions gather_ops() {
  return {
      gathering("Gather", {gathered_shape, nullptr, by_elements().index_range}, evaluate_gather),
      gathering("GatherElements", by_elements(), std::bind_front(gather_runs, by_elements())),
      gathering("GatherND", by_tuples(), std::bind_front(gather_runs, by_tuples())),
      moving(onnx_op("Compress", {with_role("condition", Role::mask)}), infer_compress,
             evaluate_compress),
      {.schema = onnx_op("NonZero", {}, {with_role("Y", Role::index)}),
       .infer = [](const Node&, const Operands& inputs) -> std::vector<Layout> {
         if (is_complex(layout_at(inputs, 0).dtype)) fail<Declined>("complex input is not covered");
         return {{DType::int64, {std::ssize(layout_at(inputs, 0).shape), unknown_extent}}};
       },
       .evaluate = evaluate_non_zero,
       .match = Match::value,
       .redraw_same_work = with_same_zeros},
  };
}

}  // namespace opgauge
