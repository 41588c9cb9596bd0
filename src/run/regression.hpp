// --fail-on-regression: whether a run shows the engine slower than what it was timed beside.
#pragma once

#include "results/result.hpp"

namespace opgauge {

// Empty unless the completed case is clearly slower than a baseline, and by more than this.
std::string regression_in(const CaseResult& result, double percent);

// Throws Error for a regression, and for a run that could not have shown one.
void check_for_regressions(const RunResult& run, double percent);

}  // namespace opgauge
