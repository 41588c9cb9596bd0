// The lines of --benchmark-reference, which scripts search for.
#pragma once

#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string reference_attempt_lines(const CaseResult& one);

// Each reference's start-up, and the sums of its verified attempts.
std::string reference_total_lines(const RunResult& run);

}  // namespace opgauge::report
