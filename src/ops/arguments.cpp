#include "ops/arguments.hpp"

#include "core/error.hpp"

namespace opgauge {

const Layout& layout_at(const Operands& inputs, std::size_t slot) {
  if (slot >= inputs.size() || !inputs[slot]) fail("input {} is missing", slot);
  return inputs[slot]->layout;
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
