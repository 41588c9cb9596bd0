// ArgMax, ArgMin, Hardmax and TopK. Of equal values the first wins, and NaN ranks above all.
#include <algorithm>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/exact.hpp"
#include "ops/reduction/lanes.hpp"
#include "ops/softmax/softmax.hpp"

namespace opgauge {
namespace {

bool ranks_above(long double a, long double b) {
  return std::isnan(a) ? !std::isnan(b) : a > b;
}

// As in NumPy, a NaN wins whichever end is wanted.
std::int64_t best_place(const Tensor& x, Lanes::Indices lane, bool wants_largest,
                        bool prefers_last) {
  const long double sign = wants_largest ? 1 : -1;
  std::int64_t best = 0;
  long double best_key = sign * exact_value(x, lane[0]);
  for (std::int64_t place = 1; place < std::ssize(lane); ++place) {
    const long double key = sign * exact_value(x, lane[place]);
    if (prefers_last ? ranks_above(best_key, key) : !ranks_above(key, best_key)) continue;
    best = place;
    best_key = key;
  }
  return best;
}

std::size_t selected_axis(const Node& node, const Operands& inputs) {
  if (is_complex(layout_at(inputs, 0).dtype)) fail("complex numbers have no order");
  return resolve_axis(integer_attribute(node, "axis"), layout_at(inputs, 0).shape.size());
}

std::vector<Layout> infer_arg_extreme(const Node& node, const Operands& inputs) {
  const Lanes lanes(layout_at(inputs, 0).shape, {selected_axis(node, inputs)});
  if (lanes.length() == 0 && lanes.count() > 0) fail("the axis has no elements to choose from");
  flag_attribute(node, "select_last_index", false);
  return {{DType::int64, lanes.reduced_shape(flag_attribute(node, "keepdims", true))}};
}

Tensors evaluate_arg_extreme(bool wants_largest, const Call& call) {
  const Tensor& x = call.input(0);
  const bool prefers_last = flag_attribute(call.node, "select_last_index", false);
  Tensor y(DType::int64, infer_arg_extreme(call.node, call.operands)[0].shape);
  Lanes(x.shape(), {selected_axis(call.node, call.operands)})
      .for_each([&](std::int64_t lane, Lanes::Indices indices) {
        y.set_integer(lane, best_place(x, indices, wants_largest, prefers_last));
      });
  return {y};
}

Tensors evaluate_hardmax(const Call& call) {
  const auto [outer, extent, inner] = softmax_geometry(call.node, call.operands);
  const Tensor& x = call.input(0);
  Tensor y(x.dtype(), x.shape());
  if (y.size() == 0) return {y};
  Lanes({outer, extent, inner}, {1}).for_each([&](std::int64_t, Lanes::Indices indices) {
    y.set(indices[best_place(x, indices, true, false)], 1);
  });
  return {y};
}

std::vector<Layout> infer_top_k(const Node& node, const Operands& inputs) {
  const std::size_t axis = selected_axis(node, inputs);
  Shape shape = layout_at(inputs, 0).shape;
  const Shape count = integers_of(node, "k", inputs, 1).value_or(Shape());
  if (count.size() != 1 || count[0] < 0 || count[0] > shape[axis]) {
    fail("k must be one number from 0 to {}", shape[axis]);
  }
  flag_attribute(node, "largest", true);
  shape[axis] = count[0];
  return {{layout_at(inputs, 0).dtype, shape}, {DType::int64, shape}};
}

Tensors evaluate_top_k(const Call& call) {
  const Tensor& x = call.input(0);
  const std::size_t axis = selected_axis(call.node, call.operands);
  const bool wants_largest = flag_attribute(call.node, "largest", true);
  const Shape shape = infer_top_k(call.node, call.operands)[0].shape;
  const AxisSplit split = split_at(shape, axis, axis + 1);
  Tensor values(x.dtype(), shape);
  Tensor places(DType::int64, shape);
  Lanes(x.shape(), {axis}).for_each([&](std::int64_t lane, Lanes::Indices indices) {
    std::vector<long double> keys;
    for (const std::int64_t i : indices) keys.push_back(exact_value(x, i));
    Shape order = counting_to(std::ssize(keys));
    std::ranges::partial_sort(order, order.begin() + split.extent, [&](auto a, auto b) {
      if (ranks_above(keys[a], keys[b])) return wants_largest;
      return ranks_above(keys[b], keys[a]) ? !wants_largest : a < b;
    });
    for (std::int64_t rank = 0; rank < split.extent; ++rank) {
      const std::int64_t to =
          (lane / split.inner * split.extent + rank) * split.inner + lane % split.inner;
      set_exactly(values, to, keys[order[rank]]);
      places.set_integer(to, order[rank]);
    }
  });
  return {values, places};
}

Definition arg_extreme_definition(std::string_view op, bool wants_largest) {
  return {.schema = onnx_op(op, {}, {with_role("reduced", Role::index)}),
          .infer = infer_arg_extreme,
          .evaluate = std::bind_front(evaluate_arg_extreme, wants_largest),
          .match = Match::value,
          .flops = flops_per_element<1>};
}

}  // namespace

Definitions selection_ops() {
  return {arg_extreme_definition("ArgMax", true),
          arg_extreme_definition("ArgMin", false),
          {.schema = onnx_op("Hardmax", {finite_operand("input")}),
           .infer = infer_softmax,
           .evaluate = evaluate_hardmax,
           .match = Match::value,
           .flops = flops_per_element<1>},
          {.schema =
               onnx_op("TopK", {with_role("K", Role::shape)}, {with_role("Indices", Role::index)}),
           .infer = infer_top_k,
           .evaluate = evaluate_top_k,
           .match = Match::value}};
}

}  // namespace opgauge
