// JUnit XML, as GoogleTest writes it and CI servers read it.
#pragma once

#include <span>
#include <string>

#include "core/json.hpp"

namespace opgauge {

std::string junit_report(const Json& results);

namespace report {

struct RecordedRun;

// With several runs, a suite's name starts with its run's label.
std::string junit(std::span<const RecordedRun> runs);

}  // namespace report
}  // namespace opgauge
