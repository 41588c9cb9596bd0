// A run as test runners see one: a suite for each op, and properties on each test.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "results/result.hpp"

namespace opgauge::report {

// Points into the run.
struct TestSuite {
  std::string name;
  std::vector<const CaseResult*> cases;
  std::size_t failures = 0;
  std::size_t skipped = 0;
};

std::vector<TestSuite> test_suites(const RunResult& run);

// Named as in the result file, and without those that were not measured.
std::vector<std::pair<std::string, std::string>> test_properties(const CaseResult& one);

// The reason, and the command that repeats the failure.
std::string failure_message(const CaseResult& one);

// The time of one call, since a case's whole duration is not recorded.
std::string test_seconds(const CaseResult& one);

}  // namespace opgauge::report
