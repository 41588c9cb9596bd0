// Whether a case can tell a trivial answer from the right one.
#pragma once

#include "verify/compare.hpp"

namespace opgauge {

// One sentence for each output that some trivial answer passes.
std::vector<std::string> find_weaknesses(const Problem& problem, const Tensors& inputs,
                                         const Tensors& expected,
                                         const std::vector<Criterion>& criteria);

}  // namespace opgauge
