// Follows the numbered values of a problem through its nodes.
#pragma once

#include "ops/definition.hpp"

namespace opgauge {

// Throws Declined for an op without Facet::shapes.
const Definition& definition_of(const Node& node);

// The dtype and shape of every value, by its number: inputs, outputs, then those between nodes.
// Throws as infer_outputs does.
Operands infer_values(const Problem& problem);

// Checks one node, and enters the layouts of its outputs.
void infer_node(const Node& node, Operands& values);

// By value number: true for those that shapes depend on, directly or through other nodes.
std::vector<bool> shape_deciding_values(const Problem& problem);

// The entries of `values` that `numbers` name, padded to at least `slots`.
template <class T>
std::vector<std::optional<T>> pick(const std::vector<std::optional<T>>& values,
                                   const std::vector<int>& numbers, std::size_t slots) {
  std::vector<std::optional<T>> picked(std::max(slots, numbers.size()));
  for (std::size_t slot = 0; slot < numbers.size(); ++slot) {
    if (numbers[slot] != absent_value) picked[slot] = values.at(numbers[slot]);
  }
  return picked;
}

// A node's inputs among the results of infer_values, as the ops' geometry functions take them.
Operands inputs_of(const Node& node, const Operands& values);

}  // namespace opgauge
