// Ops that keep elements in their places, or mirror them, and fill the rest.
#include <fmt/ranges.h>

#include <cmath>

#include "core/error.hpp"
#include "ops/shape/moving.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

enum class PadMode { constant, reflect, edge, wrap };

// A negative amount crops.
struct AxisPadding {
  std::size_t axis;
  std::int64_t before;
  std::int64_t after;
};

using Paddings = std::vector<AxisPadding>;
using FindPaddings = Paddings (*)(const Node& node, const Operands& inputs);

Paddings pad_amounts(const Node& node, const Operands& inputs) {
  const std::size_t rank = layout_at(inputs, 0).shape.size();
  require_same_dtype(inputs, {0, 2});
  require_single(inputs, {2});
  const Shape pads =
      integers_of(node, node.opset < 2 ? "paddings" : "pads", inputs, 1).value_or(Shape());
  const auto axes = resolve_axes(integers_at(inputs, 3).value_or(counting_to(rank)), rank);
  if (pads.size() != 2 * axes.size()) fail("'pads' needs {} values, not {}", 2 * axes.size(), pads);
  Paddings paddings;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    paddings.push_back({axes[i], pads[i], pads[i + axes.size()]});
  }
  return paddings;
}

// An odd difference falls on the far side.
Paddings centring_amounts(const Node& node, const Operands& inputs) {
  const Shape& x = layout_at(inputs, 0).shape;
  const auto axes =
      resolve_axes(node.attribute<Shape>("axes").value_or(counting_to(std::ssize(x))), x.size());
  const Shape wanted = integers_at(inputs, 1).value_or(Shape());
  if (wanted.size() != axes.size()) fail("'shape' needs {} values, not {}", axes.size(), wanted);
  element_count(wanted);
  Paddings paddings;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t growth = wanted[i] - x[axes[i]];
    paddings.push_back({axes[i], growth / 2, growth - growth / 2});
  }
  return paddings;
}

PadMode pad_mode(const Node& node) {
  return static_cast<PadMode>(
      choice_attribute(node, "mode", {"constant", "reflect", "edge", "wrap"}));
}

std::int64_t kept_extent(const AxisPadding& padding, std::int64_t extent) {
  return extent + std::min<std::int64_t>(padding.before, 0) +
         std::min<std::int64_t>(padding.after, 0);
}

std::vector<Layout> infer_padded(FindPaddings find, const Node& node, const Operands& inputs) {
  Shape shape = layout_at(inputs, 0).shape;
  for (const AxisPadding& padding : find(node, inputs)) {
    const auto [axis, before, after] = padding;
    const auto is_sane = [](std::int64_t amount) {
      return amount > -(1LL << 40) && amount < 1LL << 40;
    };
    if (!is_sane(before) || !is_sane(after) || shape[axis] + before + after < 0) {
      fail("pads of {} and {} do not suit axis {}, of extent {}", before, after, axis, shape[axis]);
    }
    const bool is_bare = kept_extent(padding, shape[axis]) <= 0;
    shape[axis] += before + after;
    if (pad_mode(node) != PadMode::constant && is_bare && shape[axis] > 0) {
      fail("axis {} has no elements to repeat", axis);
    }
  }
  return {{layout_at(inputs, 0).dtype, shape}};
}

// Cropping comes first, so only what is kept is mirrored or repeated.
Shape padded_places(const AxisPadding& padding, std::int64_t extent, PadMode mode) {
  const std::int64_t kept = kept_extent(padding, extent);
  const std::int64_t first_kept = std::max<std::int64_t>(-padding.before, 0);
  const auto modulo = [](std::int64_t value, std::int64_t period) {
    return (value % period + period) % period;
  };
  Shape places(extent + padding.before + padding.after);
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    std::int64_t place = i - padding.before - first_kept;
    if (mode == PadMode::edge) place = std::clamp<std::int64_t>(place, 0, kept - 1);
    if (mode == PadMode::wrap) place = modulo(place, kept);
    if (mode == PadMode::reflect) {
      place = modulo(place, std::max<std::int64_t>(2 * kept - 2, 1));
      place = std::min(place, 2 * kept - 2 - place);
    }
    places[i] = place >= 0 && place < kept ? first_kept + place : -1;
  }
  return places;
}

Tensors evaluate_padded(FindPaddings find, const Call& call) {
  Tensor result = call.input(0);
  std::optional<Tensor> filler = call.has(2) ? call.inputs[2] : std::nullopt;
  if (const auto value = call.node.attribute<double>("value")) {
    filler =
        Tensor::from_doubles(result.dtype(), {}, std::array<double, 1>{static_cast<float>(*value)});
  }
  for (const AxisPadding& padding : find(call.node, call.operands)) {
    if (padding.before == 0 && padding.after == 0) continue;
    const Shape places = padded_places(padding, result.shape()[padding.axis], pad_mode(call.node));
    result = take_along(result, padding.axis, places, filler);
  }
  return {result};
}

Definition padding_definition(OpSchema schema, FindPaddings find) {
  Definition definition = moving(std::move(schema), std::bind_front(infer_padded, find),
                                 std::bind_front(evaluate_padded, find), Match::value);
  // A filler that an attribute gives has no error.
  definition.budget = [](const Call& call, const Tensors&) {
    Node node = call.node;
    node.attributes.erase("value");
    return evaluate_on_errors({node, call.operands, call.inputs, call.input_errors});
  };
  return definition;
}

std::vector<Layout> infer_triangle(const Node& node, const Operands& inputs) {
  require_rank(inputs, 0, 2);
  require_single(inputs, {1});
  flag_attribute(node, "upper", true);
  return {layout_at(inputs, 0)};
}

Tensors evaluate_triangle(const Call& call) {
  const Tensor& x = call.input(0);
  const bool is_upper = flag_attribute(call.node, "upper", true);
  const std::int64_t diagonal = call.has(1) ? call.input(1).get_integer(0) : 0;
  const std::int64_t columns = x.shape().back();
  const std::int64_t rows = x.shape().end()[-2];
  Tensor y(x.dtype(), x.shape());
  for (std::int64_t i = 0; i < y.size(); ++i) {
    const std::int64_t offset = i % columns - i / columns % rows;
    if (is_upper ? offset >= diagonal : offset <= diagonal) copy_elements(y, i, x, i);
  }
  return {y};
}

bool is_time_major(const Node& node) {
  const bool time_first = !flag_attribute(node, "time_axis", false);
  if (flag_attribute(node, "batch_axis", true) != time_first) {
    fail("'time_axis' and 'batch_axis' must differ");
  }
  return time_first;
}

std::vector<Layout> infer_reverse_sequence(const Node& node, const Operands& inputs) {
  require_rank(inputs, 0, 2);
  require_integers(inputs, {1});
  require_shape(inputs, 1, {layout_at(inputs, 0).shape[is_time_major(node) ? 1 : 0]});
  return {layout_at(inputs, 0)};
}

Tensors evaluate_reverse_sequence(const Call& call) {
  const Tensor& x = call.input(0);
  const bool time_first = is_time_major(call.node);
  const Shape strides = dense_strides(x.shape());
  const std::int64_t steps = x.shape()[time_first ? 0 : 1];
  const std::int64_t step_stride = strides[time_first ? 0 : 1];
  Tensor y = x.clone();
  for (std::int64_t batch = 0; batch < call.input(1).size() && y.size() > 0; ++batch) {
    const std::int64_t length = call.input(1).get_integer(batch);
    if (length < 0 || length > steps) fail("a sequence has length {}, of {} steps", length, steps);
    const std::int64_t first = batch * strides[time_first ? 1 : 0];
    for (std::int64_t step = 0; step < length; ++step) {
      copy_elements(y, first + step * step_stride, x, first + (length - 1 - step) * step_stride,
                    strides[1]);
    }
  }
  return {y};
}

}  // namespace

Definitions padding_ops() {
  Definition reverse_sequence =
      moving(onnx_op("ReverseSequence", {with_role("sequence_lens", Role::bounded)}),
             infer_reverse_sequence, evaluate_reverse_sequence);
  reverse_sequence.integer_range = [](const Node& node, const Operands& inputs, std::size_t) {
    const auto steps = static_cast<double>(layout_at(inputs, 0).shape[is_time_major(node) ? 0 : 1]);
    return Domain{std::min(1.0, steps), steps};
  };
  return {
      padding_definition(
          onnx_op("Pad", {with_role("pads", Role::shape), scalar_setting("constant_value"),
                          with_role("axes", Role::shape)}),
          pad_amounts),
      padding_definition(onnx_op("CenterCropPad", {with_role("shape", Role::shape)}),
                         centring_amounts),
      moving(onnx_op("Trilu", {{.names = {"k"}, .role = Role::shape, .is_scalar = true}}),
             infer_triangle, evaluate_triangle, Match::value),
      reverse_sequence,
  };
}

}  // namespace opgauge
