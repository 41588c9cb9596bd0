// GitHub's Markdown, for a pull request or a CI job's summary.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string markdown(std::span<const RunResult> runs);

std::string escape_markdown(std::string_view text);
// These escape what they are given.
std::string table_row(const std::vector<std::string>& cells);
std::string bullets(const std::vector<std::string>& lines);

}  // namespace opgauge::report
