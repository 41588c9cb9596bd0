// GitHub's Markdown, for a pull request or a CI job's summary.
#pragma once

#include <span>
#include <string>

#include "report/recorded.hpp"

namespace opgauge::report {

std::string markdown(std::span<const RecordedRun> runs);

}  // namespace opgauge::report
