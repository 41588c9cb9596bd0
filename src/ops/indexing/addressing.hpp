// Where the indices of the gathers and scatters point. Each throws Error for one that lies outside.
#pragma once

#include "ops/shape/moving.hpp"

namespace opgauge {

// Runs of `length` elements of the data, in the order of the gathered or scattered ones.
struct Runs {
  Shape starts;
  std::int64_t length = 1;
};

// The first input is the data, and the second the indices.
struct Addressing {
  // Checks the two, and gives the shape of what is gathered, or of the updates.
  Shape (*shape)(const Node& node, const Operands& inputs);
  Runs (*runs)(const Call& call);
  Domain (*index_range)(const Node& node, const Operands& inputs, std::size_t slot);
};

Addressing by_elements();  // each index replaces one coordinate of its own place
Addressing by_tuples();    // each row of indices gives the leading coordinates

std::size_t indexed_axis(const Node& node, const Operands& inputs);

}  // namespace opgauge
