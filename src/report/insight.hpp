// The lines below a case that look inside its time: its kernels' resources, and its profile.
#pragma once

#include <string>
#include <vector>

#include "results/result.hpp"

namespace opgauge::report {

std::vector<std::string> insight_lines(const CaseResult& one);

}  // namespace opgauge::report
