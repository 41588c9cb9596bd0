// Random valid cases, made by changing given ones, and simpler forms of one that fails.
// Nothing here knows an op: a change stands if the op's own shape rules accept it.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

// The ops of `models` take turns. Gives none if no model is a sound case of a known op.
std::vector<Case> random_cases(const std::vector<Case>& models, std::size_t count,
                               std::uint64_t seed);

// For a case from random_cases. Each is one step simpler, and the boldest steps come first.
std::vector<Case> simpler_cases(const Case& the_case);

}  // namespace opgauge
