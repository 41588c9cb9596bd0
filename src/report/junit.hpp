// JUnit XML, as GoogleTest writes it and CI servers read it.
#pragma once

#include <span>
#include <string>

#include "results/result.hpp"

namespace opgauge {

std::string junit_report(const RunResult& results);

namespace report {

// With several runs, a suite's name starts with its run's label.
std::string junit(std::span<const RunResult> runs);

}  // namespace report
}  // namespace opgauge
