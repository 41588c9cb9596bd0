#include "ops/movement/movement.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "ops/arguments.hpp"
#include "ops/broadcast.hpp"

namespace opgauge {
namespace {

MovedView transposed_view(const Node& node, const Layout& x) {
  const Shape axes = counting_to(std::ssize(x.shape));
  const Shape order = node.attribute<Shape>("perm").value_or(Shape(axes.rbegin(), axes.rend()));
  if (!std::ranges::is_permutation(order, axes)) {
    fail("'perm' {} must name each axis of shape {} once, from 0", order, format_shape(x.shape));
  }
  const Shape strides = x.explicit_strides();
  MovedView view{{x.dtype}};
  for (const std::int64_t axis : order) {
    view.layout.shape.push_back(x.shape[axis]);
    view.layout.strides.push_back(strides[axis]);
  }
  return view;
}

void slice_axis(MovedView& view, std::size_t axis, std::int64_t start, std::int64_t end,
                std::int64_t step) {
  std::int64_t& extent = view.layout.shape[axis];
  if (step == 0) fail("a step must not be 0");
  if (extent == 0) return;
  step = std::clamp(step, -extent, extent);
  const std::int64_t highest = step > 0 ? extent : extent - 1;
  start = std::clamp<std::int64_t>(start < 0 ? start + extent : start, 0, highest);
  end = std::clamp<std::int64_t>(end < 0 ? end + extent : end, step > 0 ? 0 : -1, highest);
  const std::int64_t distance = step > 0 ? end - start : start - end;
  extent = distance > 0 ? 1 + (distance - 1) / std::abs(step) : 0;
  if (extent > 0) view.offset += start * view.layout.strides[axis];
  if (extent > 1) view.layout.strides[axis] *= step;
}

MovedView sliced_view(const Operands& inputs, const Layout& x) {
  const Shape starts = integers_at(inputs, 1).value_or(Shape());
  const Shape ends = integers_at(inputs, 2).value_or(Shape());
  const Shape axes = integers_at(inputs, 3).value_or(counting_to(std::ssize(starts)));
  const Shape steps = integers_at(inputs, 4).value_or(Shape(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    fail("starts {}, ends {}, axes {} and steps {} differ in length", starts, ends, axes, steps);
  }
  MovedView view{{x.dtype, x.shape, x.explicit_strides()}};
  std::vector<bool> done(x.shape.size());
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::size_t axis = resolve_axis(axes[i], x.shape.size());
    if (done[axis]) fail("axes {} name axis {} twice", axes, axis);
    done[axis] = true;
    slice_axis(view, axis, starts[i], ends[i], steps[i]);
  }
  if (element_count(view.layout.shape) == 0) view.offset = 0;
  return view;
}

MovedView expanded_view(const Operands& inputs, const Layout& x) {
  const Shape wanted = integers_at(inputs, 1).value_or(Shape());
  if (wanted.size() > max_rank) fail("'shape' has {} extents, over {}", wanted.size(), max_rank);
  element_count(wanted);
  const Shape shape = broadcast_shapes(x.shape, wanted);
  return {{x.dtype, shape, broadcast_strides(x, shape)}};
}

Tensors move_values(const Call& call, const Tensor& values) {
  Operands dense = call.operands;
  dense[0].value().layout = {values.dtype(), values.shape()};
  const MovedView view = moved_view(call.node, dense);
  return {gather(view.layout, values.data() + view.offset * size_of(values.dtype()))};
}

Definition movement_definition(OpSchema schema) {
  return {
      .schema = std::move(schema),
      .infer = [](const Node& node,
                  const Operands& inputs) { return std::vector{moved_view(node, inputs).layout}; },
      .evaluate = [](const Call& call) { return move_values(call, call.inputs[0].value()); },
      .match = Match::bits,
      .budget = [](const Call& call,
                   const Tensors&) { return move_values(call, call.input_errors[0].value()); },
      .elements_read =
          [](const Node& node, const Operands& inputs) {
            return element_count(moved_view(node, inputs).layout.shape);
          }};
}

}  // namespace

MovedView moved_view(const Node& node, const Operands& inputs) {
  const Layout& x = layout_at(inputs, 0);
  if (node.op == "ai.onnx.Transpose") return transposed_view(node, x);
  return node.op == "ai.onnx.Slice" ? sliced_view(inputs, x) : expanded_view(inputs, x);
}

Definition transpose_definition() {
  return movement_definition({"ai.onnx.Transpose",
                              {{{"x", "data"}}},
                              {{{"y", "transposed"}}},
                              {{"perm", AttributeType::integers}}});
}

Definition slice_definition() {
  return movement_definition({"ai.onnx.Slice",
                              {{{"data"}},
                               {{"starts"}, false, Role::shape},
                               {{"ends"}, false, Role::shape},
                               {{"axes"}, true, Role::shape},
                               {{"steps"}, true, Role::shape}},
                              {{{"output"}}}});
}

Definition expand_definition() {
  return movement_definition(
      {"ai.onnx.Expand", {{{"input"}}, {{"shape"}, false, Role::shape}}, {{{"output"}}}});
}

}  // namespace opgauge
