// One row for each case of each run, for spreadsheets and data frames.
#pragma once

#include <span>
#include <string>

#include "report/recorded.hpp"

namespace opgauge::report {

std::string csv(std::span<const RecordedRun> runs);

}  // namespace opgauge::report
