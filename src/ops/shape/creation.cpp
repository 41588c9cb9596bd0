// Ops that make a tensor from attributes, settings or a shape.
#include <cmath>

#include "core/error.hpp"
#include "ops/exact.hpp"
#include "ops/shape/moving.hpp"
#include "ops/tabulate.hpp"

namespace opgauge {
namespace {

Tensor integer_list(const Shape& values) {
  return Tensor::from_integers(DType::int64, {std::ssize(values)}, values);
}

Tensor constant_value(const Node& node, const Operands&) {
  if (node.attributes.size() != 1) fail("it needs exactly one attribute, such as 'value'");
  const Attribute& value = node.attributes.begin()->second;
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* whole = std::get_if<std::int64_t>(&value))
    return integer_list({*whole}).reshaped({});
  if (const auto* wholes = std::get_if<Shape>(&value)) return integer_list(*wholes);
  if (const auto* real = std::get_if<double>(&value)) {
    return Tensor::from_doubles(DType::float32, {}, std::array{*real});
  }
  const auto* reals = std::get_if<std::vector<double>>(&value);
  if (reals == nullptr) fail<Declined>("opgauge has no tensors of strings");
  return Tensor::from_doubles(DType::float32, {std::ssize(*reals)}, *reals);
}

Tensor shape_value(const Node& node, const Operands& inputs) {
  const Shape& shape = layout_at(inputs, 0).shape;
  const auto bound = [&](std::string_view name, std::int64_t fallback) {
    const std::int64_t given = node.attribute<std::int64_t>(name).value_or(fallback);
    return std::clamp<std::int64_t>(given < 0 ? given + std::ssize(shape) : given, 0, shape.size());
  };
  const std::int64_t start = bound("start", 0);
  const std::int64_t end = std::max(start, bound("end", std::ssize(shape)));
  return integer_list({shape.begin() + start, shape.begin() + end});
}

Tensor size_value(const Node&, const Operands& inputs) {
  return integer_list({element_count(layout_at(inputs, 0).shape)}).reshaped({});
}

Definition of_layouts(OpSchema schema, Tensor (*value_of)(const Node&, const Operands&)) {
  return {.schema = std::move(schema),
          .infer = [value_of](const Node& node, const Operands& inputs) -> std::vector<Layout> {
            const Tensor value = value_of(node, inputs);
            return {{value.dtype(), value.shape()}};
          },
          .evaluate = [value_of](const Call& call) -> Tensors {
            return {value_of(call.node, call.operands)};
          },
          .match = Match::bits,
          .reads_only_layouts = true};
}

Tensor filling_value(const Node& node) {
  Tensor value = node.attribute<Tensor>("value").value_or(Tensor(DType::float32, {}));
  if (value.size() != 1) fail("'value' must hold one element, not {}", value.size());
  return value;
}

std::vector<Layout> infer_filled(const Node& node, const Operands& inputs) {
  const Shape shape = integers_at(inputs, 0).value_or(Shape());
  element_count(shape);
  return {{filling_value(node).dtype(), shape}};
}

Tensors evaluate_filled(const Call& call) {
  Layout repeated = infer_filled(call.node, call.operands).front();
  repeated.strides.resize(repeated.shape.size());
  return {gather(repeated, filling_value(call.node).data())};
}

std::vector<Layout> infer_eye(const Node& node, const Operands& inputs) {
  require_rank(inputs, 0, 2, 2);
  const Layout& x = layout_at(inputs, 0);
  return {{dtype_attribute(node, "dtype").value_or(x.dtype), x.shape}};
}

Tensors evaluate_eye(const Call& call) {
  const Layout y = infer_eye(call.node, call.operands).front();
  const std::int64_t diagonal = integer_attribute(call.node, "k");
  return {tabulate(y.dtype, y.shape, [&](std::int64_t i) {
    return i % y.shape[1] - i / y.shape[1] == diagonal ? 1.0 : 0.0;
  })};
}

std::vector<Layout> infer_range(const Node&, const Operands& inputs) {
  require_numeric(inputs);
  require_all_alike(inputs);
  const auto setting = [&](std::size_t slot) {
    setting_at(inputs, slot);
    return exact_value(inputs[slot].value().constant.value(), 0);
  };
  const DType dtype = layout_at(inputs, 0).dtype;
  long double steps = (setting(1) - setting(0)) / setting(2);
  // As engines count, for whom 0.3 / 0.1 is not above 3.
  if (is_floating(dtype)) {
    steps = dtype == DType::float64 ? static_cast<double>(steps) : static_cast<float>(steps);
  }
  if (!(std::abs(steps) < 0x1p59L))
    fail("steps of {} never reach the limit", setting_at(inputs, 2));
  return {{dtype, {static_cast<std::int64_t>(std::max(std::ceil(steps), 0.0L))}}};
}

Tensors evaluate_range(const Call& call) {
  const Layout layout = infer_range(call.node, call.operands).front();
  const long double start = exact_value(call.input(0), 0);
  const long double delta = exact_value(call.input(2), 0);
  Tensor y = Tensor::uninitialized(layout.dtype, layout.shape);
  for (std::int64_t i = 0; i < y.size(); ++i) set_exactly(y, i, start + i * delta);
  return {y};
}

// ONNX's own definition adds the step again and again. Whole steps add up exactly.
Tensors range_budget(const Call& call, const Tensors& outputs) {
  const double start = call.input(0).get(0);
  const double delta = call.input(2).get(0);
  const double working = working_roundoff(call.on(call.input(0).dtype()));
  const bool is_whole = start == std::round(start) && delta == std::round(delta);
  return {tabulate(DType::float64, outputs[0].value().shape(), [&](std::int64_t i) {
    const auto steps = static_cast<double>(i);
    const double reach = std::abs(start) + steps * std::abs(delta);
    const double roundings = is_whole && reach * working <= 1 ? 0 : 2 + steps;
    return roundings * working * reach + call.error_at(0, 0) + steps * call.error_at(2, 0);
  })};
}

std::size_t one_hot_axis(const Node& node, const Operands& inputs) {
  return resolve_axis(integer_attribute(node, "axis"), layout_at(inputs, 0).shape.size() + 1);
}

std::vector<Layout> infer_one_hot(const Node& node, const Operands& inputs) {
  require_numeric(inputs);
  require_shape(inputs, 2, {2});
  const double depth = setting_at(inputs, 1);
  if (!(depth >= 1 && depth < 0x1p59)) fail("'depth' must be 1 or more, not {}", depth);
  Shape shape = layout_at(inputs, 0).shape;
  shape.insert(shape.begin() + one_hot_axis(node, inputs), static_cast<std::int64_t>(depth));
  return {{layout_at(inputs, 2).dtype, shape}};
}

Tensors evaluate_one_hot(const Call& call) {
  const Layout layout = infer_one_hot(call.node, call.operands).front();
  const std::size_t axis = one_hot_axis(call.node, call.operands);
  const auto [outer, depth, inner] = split_at(layout.shape, axis, axis + 1);
  Tensor y = gather({layout.dtype, layout.shape, Shape(layout.shape.size())}, call.input(2).data());
  const auto limit = static_cast<double>(depth);
  for (std::int64_t i = 0; i < outer * inner; ++i) {
    const double index = std::trunc(call.input(0).get(i));
    if (!(index >= (call.node.opset < 11 ? 0 : -limit) && index < limit)) continue;
    const std::int64_t place = checked_place(static_cast<std::int64_t>(index), depth);
    copy_elements(y, (i / inner * depth + place) * inner + i % inner, call.input(2), 1);
  }
  return {y};
}

OperandSchema scalar_extent(std::string name) {
  OperandSchema operand = shape_setting(std::move(name));
  operand.is_scalar = true;
  return operand;
}

}  // namespace

Definitions creation_ops() {
  return {
      of_layouts(onnx_op("Constant"), constant_value),
      of_layouts(onnx_op("Shape", {}, {with_role("shape", Role::index)}), shape_value),
      of_layouts(onnx_op("Size", {}, {with_role("size", Role::index)}), size_value),
      {.schema = onnx_op("ConstantOfShape", {shape_setting("input")}),
       .infer = infer_filled,
       .evaluate = evaluate_filled,
       .match = Match::bits},
      {.schema = onnx_op("EyeLike"),
       .infer = infer_eye,
       .evaluate = evaluate_eye,
       .match = Match::bits,
       .reads_only_layouts = true},
      {.schema = onnx_op("Range",
                         {scalar_extent("start"), scalar_extent("limit"), scalar_extent("delta")}),
       .infer = infer_range,
       .evaluate = evaluate_range,
       .budget = range_budget},
      {.schema =
           onnx_op("OneHot", {{.names = {"indices"}, .role = Role::bounded, .domain = Domain{0, 4}},
                              scalar_extent("depth"),
                              with_role("values", Role::setting)}),
       .infer = infer_one_hot,
       .evaluate = evaluate_one_hot,
       .match = Match::value,
       .integer_range =
           [](const Node&, const Operands& inputs, std::size_t) {
             return Domain{0, setting_at(inputs, 1) - 1};
           }},
  };
}

}  // namespace opgauge
