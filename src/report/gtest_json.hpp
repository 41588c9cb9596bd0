// JSON in the form of GoogleTest's --gtest_output=json.
#pragma once

#include <string>

#include "core/json.hpp"

namespace opgauge {

std::string gtest_json_report(const Json& results);

}  // namespace opgauge
