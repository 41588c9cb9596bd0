// The error budget of an op whose arithmetic opgauge does not know.
#pragma once

#include "ops/graph.hpp"

namespace opgauge {

Budget default_budget(const Problem& problem, const Tensors& inputs, const Tensor& expected);

}  // namespace opgauge
