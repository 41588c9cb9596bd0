// What ONNX leaves open, for a problem of one node.
#pragma once

#include "verify/open_answers.hpp"

namespace opgauge {

// Whether the op draws random values, given these inputs.
bool is_random(const Problem& problem, const Tensors& inputs);

// As Follow. The order of an unsorted TopK, the index among NaNs, a window of padding alone, and
// the values of a random op.
std::optional<Followed> follow_onnx(const Problem& problem, const Tensors& inputs,
                                    const Tensors& expected, const Tensors& got);

// The part of that for a problem that is_random.
Followed follow_random(const Node& node, const Tensors& inputs, const Tensors& expected,
                       const Tensors& got);

// An op with no schema has each attribute in the type of its spelling.
double number_attribute(const Node& node, std::string_view name, double otherwise);

}  // namespace opgauge
