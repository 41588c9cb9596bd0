// Softmax.
#pragma once

#include "ops/arguments.hpp"
#include "ops/definition.hpp"

namespace opgauge {

// Each softmax runs along `extent`. Before opset 13 that covers every axis from `axis` on.
AxisSplit softmax_geometry(const Node& node, const Operands& inputs);

std::vector<Layout> infer_softmax(const Node& node, const Operands& inputs);

// Turns scores into weights in place, and returns the highest score.
double apply_softmax(std::span<double> values);

}  // namespace opgauge
