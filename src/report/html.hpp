// One self-contained page, which fetches nothing. Its style and scripts are in page/.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string html(std::span<const RunResult> runs);

// With the report's style and chart functions. `script` finds the JSON of `data` in #data.
std::string html_page(std::string_view title, std::string_view body, std::string_view data,
                      std::string_view script);

}  // namespace opgauge::report
