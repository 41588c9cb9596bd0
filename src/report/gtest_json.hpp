// JSON in the form of GoogleTest's --gtest_output=json.
#pragma once

#include <string>

#include "results/result.hpp"

namespace opgauge {

std::string gtest_json_report(const RunResult& results);

}  // namespace opgauge
