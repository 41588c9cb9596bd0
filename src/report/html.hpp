// One self-contained page, which fetches nothing. Its style and scripts are in page/.
#pragma once

#include <span>
#include <string>

#include "report/recorded.hpp"

namespace opgauge::report {

std::string html(std::span<const RecordedRun> runs);

}  // namespace opgauge::report
