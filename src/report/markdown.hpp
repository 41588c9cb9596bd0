// GitHub's Markdown, for a pull request or a CI job's summary.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string markdown(std::span<const RunResult> runs);

}  // namespace opgauge::report
