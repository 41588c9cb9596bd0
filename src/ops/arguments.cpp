#include "ops/arguments.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "ops/op.hpp"

namespace opgauge {
namespace {

// Null if the op has no such attribute at the node's opset.
const Attribute* value_or_default(const Node& node, std::string_view name) {
  if (const auto set = node.attributes.find(name); set != node.attributes.end()) {
    return &set->second;
  }
  for (const AttributeSchema& attribute : find_schema(node)->attributes) {
    if (attribute.name != name) continue;
    if (!attribute.fallback) fail("attribute '{}' is missing", name);
    return &*attribute.fallback;
  }
  return nullptr;
}

}  // namespace

const Layout& layout_at(const Operands& inputs, std::size_t slot) {
  if (!has_input(inputs, slot)) fail("input {} is missing", slot);
  return inputs[slot].value().layout;
}

bool has_input(const Operands& inputs, std::size_t slot) {
  return slot < inputs.size() && inputs[slot].has_value();
}

std::optional<Shape> integers_at(const Operands& inputs, std::size_t slot) {
  if (!has_input(inputs, slot)) return std::nullopt;
  const Operand& operand = inputs[slot].value();
  if (operand.layout.shape.size() > 1 || is_inexact(operand.layout.dtype)) {
    fail("'{}' must be a list of integers, not {} {}", operand.name, name_of(operand.layout.dtype),
         format_shape(operand.layout.shape));
  }
  if (!operand.constant) fail<Declined>("the values of '{}' are not known ahead", operand.name);
  return operand.constant->to_integers();
}

void require_floating(const Operands& inputs, std::initializer_list<std::size_t> slots) {
  for (const std::size_t slot : slots) {
    if (!has_input(inputs, slot) || is_floating(layout_at(inputs, slot).dtype)) continue;
    fail("'{}' must be floating-point, not {}", inputs[slot].value().name,
         name_of(layout_at(inputs, slot).dtype));
  }
}

void require_same_dtype(const Operands& inputs, std::initializer_list<std::size_t> slots) {
  const DType dtype = layout_at(inputs, *slots.begin()).dtype;
  for (const std::size_t slot : slots) {
    if (!has_input(inputs, slot) || layout_at(inputs, slot).dtype == dtype) continue;
    fail("'{}' is {} but '{}' is {}; they must agree", inputs[*slots.begin()].value().name,
         name_of(dtype), inputs[slot].value().name, name_of(layout_at(inputs, slot).dtype));
  }
}

void require_integers(const Operands& inputs, std::initializer_list<std::size_t> slots) {
  for (const std::size_t slot : slots) {
    if (!has_input(inputs, slot) || is_integer(layout_at(inputs, slot).dtype)) continue;
    fail("'{}' must hold integers, not {}", inputs[slot].value().name,
         name_of(layout_at(inputs, slot).dtype));
  }
}

void require_single(const Operands& inputs, std::initializer_list<std::size_t> slots) {
  for (const std::size_t slot : slots) {
    if (!has_input(inputs, slot) || element_count(layout_at(inputs, slot).shape) == 1) continue;
    fail("'{}' must hold one value, not {}", inputs[slot].value().name,
         format_shape(layout_at(inputs, slot).shape));
  }
}

void require_shape(const Operands& inputs, std::size_t slot, const Shape& shape) {
  if (!has_input(inputs, slot) || layout_at(inputs, slot).shape == shape) return;
  fail("'{}' needs shape {}, not {}", inputs[slot].value().name, format_shape(shape),
       format_shape(layout_at(inputs, slot).shape));
}

void require_rank(const Operands& inputs, std::size_t slot, std::size_t least, std::size_t most) {
  const Shape& shape = layout_at(inputs, slot).shape;
  if (shape.size() >= least && shape.size() <= most) return;
  fail("'{}' needs rank {}{}, not shape {}", inputs[slot].value().name, least,
       most == max_rank ? " or more"
       : most == least  ? ""
                        : fmt::format(" to {}", most),
       format_shape(shape));
}

void require_all_alike(const Operands& inputs) {
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    layout_at(inputs, slot);
    require_same_dtype(inputs, {0, slot});
  }
}

void require_numeric(const Operands& inputs) {
  if (layout_at(inputs, 0).dtype == DType::boolean) fail("bool has no arithmetic");
  if (is_complex(layout_at(inputs, 0).dtype)) fail("ONNX has no arithmetic on complex numbers");
}

double real_attribute(const Node& node, std::string_view name) {
  const Attribute* value = value_or_default(node, name);
  if (value == nullptr) fail("attribute '{}' is missing", name);
  const auto* whole = std::get_if<std::int64_t>(value);
  return whole != nullptr ? static_cast<double>(*whole) : std::get<double>(*value);
}

std::int64_t integer_attribute(const Node& node, std::string_view name) {
  const Attribute* value = value_or_default(node, name);
  if (value == nullptr) fail("attribute '{}' is missing", name);
  return std::get<std::int64_t>(*value);
}

std::size_t choice_attribute(const Node& node, std::string_view name,
                             const std::vector<std::string>& choices) {
  const Attribute* value = value_or_default(node, name);
  if (value == nullptr) return 0;
  const auto& text = std::get<std::string>(*value);
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) fail("unknown {} '{}'{}", name, text, suggestion(text, choices));
  return found - choices.begin();
}

std::optional<DType> dtype_attribute(const Node& node, std::string_view name) {
  const auto set = node.attributes.find(name);
  if (set == node.attributes.end()) return std::nullopt;
  if (const auto* text = std::get_if<std::string>(&set->second)) return parse_dtype(*text);
  const std::int64_t number = std::get<std::int64_t>(set->second);
  return number == 0 ? std::nullopt : std::optional(from_onnx(number));
}

std::optional<Shape> integers_of(const Node& node, std::string_view name, const Operands& inputs,
                                 std::size_t slot) {
  const auto set = node.attributes.find(name);
  if (set == node.attributes.end()) return integers_at(inputs, slot);
  const auto* single = std::get_if<std::int64_t>(&set->second);
  return single != nullptr ? Shape{*single} : std::get<Shape>(set->second);
}

double setting_at(const Operands& inputs, std::size_t slot) {
  layout_at(inputs, slot);
  require_single(inputs, {slot});
  const Operand& operand = inputs[slot].value();
  if (!operand.constant) fail<Declined>("the value of '{}' is not known ahead", operand.name);
  return operand.constant->get(0);
}

double non_negative_attribute(const Node& node, std::string_view name, double fallback) {
  const double value = node.attribute<double>(name).value_or(fallback);
  if (!std::isfinite(value) || value < 0) {
    fail("attribute '{}' must be finite and not negative, not {}", name, value);
  }
  return value;
}

std::size_t resolve_axis(std::int64_t axis, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(rank);
  if (axis < -limit || axis >= limit) fail("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + limit : axis;
}

std::vector<std::size_t> resolve_axes(const Shape& axes, std::size_t rank) {
  std::vector<std::size_t> resolved;
  for (const std::int64_t given : axes) {
    const std::size_t axis = resolve_axis(given, rank);
    if (std::ranges::count(resolved, axis) > 0) fail("the axes name axis {} twice", axis);
    resolved.push_back(axis);
  }
  return resolved;
}

Shape counting_to(std::int64_t count) {
  Shape numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

bool flag_attribute(const Node& node, std::string_view name, bool fallback) {
  const std::int64_t value = node.attribute<std::int64_t>(name).value_or(fallback ? 1 : 0);
  if (value != 0 && value != 1) fail("attribute '{}' must be 0 or 1, not {}", name, value);
  return value == 1;
}

AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t end) {
  const std::span<const std::int64_t> extents = shape;
  return {element_count(extents.first(first)), element_count(extents.subspan(first, end - first)),
          element_count(extents.subspan(end))};
}

}  // namespace opgauge
