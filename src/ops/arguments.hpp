// Checks of operands and attributes that several ops share. All throw Error.
#pragma once

#include "core/problem.hpp"

namespace opgauge {

// The layout of an input that is present.
const Layout& layout_at(const Operands& inputs, std::size_t slot);

bool has_input(const Operands& inputs, std::size_t slot);

// The values of a shape-like input; empty if it is absent.
std::optional<Shape> integers_at(const Operands& inputs, std::size_t slot);

// Of the inputs in `slots`, those that are present must be floating-point.
void require_floating(const Operands& inputs, std::initializer_list<std::size_t> slots);
// Of the inputs in `slots`, those that are present must have the dtype of the first.
void require_same_dtype(const Operands& inputs, std::initializer_list<std::size_t> slots);
// The first input must be neither bool nor complex.
void require_numeric(const Operands& inputs);

// An attribute that must be finite and not below 0.
double non_negative_attribute(const Node& node, std::string_view name, double fallback);

// `axis` counted from the front.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);

// An attribute that must be 0 or 1.
bool flag_attribute(const Node& node, std::string_view name, bool fallback);

// A shape seen as [outer, extent, inner], where extent covers the axes from `first` up to `end`.
struct AxisSplit {
  std::int64_t outer = 1;
  std::int64_t extent = 1;
  std::int64_t inner = 1;
};

AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t end);

}  // namespace opgauge
