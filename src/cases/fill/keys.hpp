// Tensors with a chosen number of different values or slices.
#pragma once

#include "cases/fill/fill.hpp"

namespace opgauge {

// The count must lie between 1 and possible_keys.
void fill_with_keys(Tensor& tensor, const fills::Keys& keys, std::uint64_t seed);

}  // namespace opgauge
