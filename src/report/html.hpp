// One self-contained page, which fetches nothing. Its style and scripts are in page/.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge::report {

std::string html(std::span<const RunResult> runs);

}  // namespace opgauge::report
