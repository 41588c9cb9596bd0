// A way to have a budget's large sums of products computed elsewhere, as on a GPU.
#pragma once

#include <functional>

#include "core/problem.hpp"

namespace opgauge {

// Gives the node's first output for these two float64 inputs and no others; or nothing.
using ProductHelper =
    std::function<std::optional<Tensor>(const Node& node, const Tensor& a, const Tensor& b)>;

}  // namespace opgauge
