// One row for each case of each run, for spreadsheets and data frames.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string csv(std::span<const RunResult> runs);

}  // namespace opgauge::report
