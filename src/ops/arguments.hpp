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
// Of the inputs in `slots`, those that are present must hold integers.
void require_integers(const Operands& inputs, std::initializer_list<std::size_t> slots);
// Of the inputs in `slots`, those that are present must hold one value.
void require_single(const Operands& inputs, std::initializer_list<std::size_t> slots);
void require_shape(const Operands& inputs, std::size_t slot, const Shape& shape);
void require_rank(const Operands& inputs, std::size_t slot, std::size_t least,
                  std::size_t most = max_rank);
// All inputs must be present, and of one dtype.
void require_all_alike(const Operands& inputs);
// The first input must be neither bool nor complex.
void require_numeric(const Operands& inputs);

// These give the case's value, else the schema's default, and fail if there is neither.
double real_attribute(const Node& node, std::string_view name);
std::int64_t integer_attribute(const Node& node, std::string_view name);
// The place of a string attribute's value among `choices`; 0 if the opset lacks the attribute.
std::size_t choice_attribute(const Node& node, std::string_view name,
                             const std::vector<std::string>& choices);
// Empty if the case leaves it out, or sets it to 0.
std::optional<DType> dtype_attribute(const Node& node, std::string_view name);

// A list that is an attribute in early opsets, and an input in later ones.
std::optional<Shape> integers_of(const Node& node, std::string_view name, const Operands& inputs,
                                 std::size_t slot);
// The single value of a setting. Throws Declined if it is not known ahead.
double setting_at(const Operands& inputs, std::size_t slot);

// An attribute that must be finite and not below 0.
double non_negative_attribute(const Node& node, std::string_view name, double fallback);

// `axis` counted from the front.
std::size_t resolve_axis(std::int64_t axis, std::size_t rank);

// Each counted from the front, in the given order. None may repeat.
std::vector<std::size_t> resolve_axes(const Shape& axes, std::size_t rank);
// 0, 1, ... count - 1.
Shape counting_to(std::int64_t count);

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
