// Turns a failure on a random case into a small case file that replays it.
#pragma once

#include "run/case_runner.hpp"

namespace opgauge {

// Leaves in `the_case` and `result` the simplest case found that fails in the same way.
void shrink_failure(CaseRunner& runner, const RunOptions& options, int variant, Case& the_case,
                    CaseResult& result);

}  // namespace opgauge
