// What the quantising ops ask of their scales and zero points.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

OperandSchema scale_operand(std::string name);
// For Definition::integer_range. The zero point of a float, or of an int32, is always 0.
Domain zero_point_range(const Node& node, const Operands& inputs, std::size_t slot);

}  // namespace opgauge
