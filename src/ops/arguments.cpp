#include "ops/arguments.hpp"

#include <cmath>

#include "core/error.hpp"

namespace opgauge {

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

void require_numeric(const Operands& inputs) {
  if (layout_at(inputs, 0).dtype == DType::boolean) fail("bool has no arithmetic");
  if (is_complex(layout_at(inputs, 0).dtype)) fail("ONNX has no arithmetic on complex numbers");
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
