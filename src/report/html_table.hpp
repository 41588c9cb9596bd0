// A run as a piece of HTML with no script and no style sheet, for a notebook.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string html_table(std::span<const RunResult> runs);

}  // namespace opgauge::report
