#include "report/test_suites.hpp"

#include <fmt/format.h>

#include <map>

#include "report/wording.hpp"

namespace opgauge::report {

std::vector<TestSuite> test_suites(const RunResult& run) {
  std::vector<TestSuite> suites;
  std::map<std::string_view, std::size_t> places;
  for (const CaseResult& one : run.cases) {
    const auto [place, added] = places.emplace(one.op, suites.size());
    if (added) suites.push_back({one.op});
    TestSuite& suite = suites[place->second];
    suite.cases.push_back(&one);
    suite.failures += one.failed() ? 1 : 0;
    suite.skipped += one.unsupported() ? 1 : 0;
  }
  return suites;
}

std::vector<std::pair<std::string, std::string>> test_properties(const CaseResult& one) {
  std::vector<std::pair<std::string, std::string>> properties = {{"variant", one.variant},
                                                                 {"reference", one.reference}};
  for (const FigureRow& row : figure_rows())
    properties.emplace_back(row.key, figure_field(one, row));
  properties.emplace_back("fastest_baseline", one.fastest_baseline);
  properties.emplace_back("native_baseline_skip_reason", one.native_skip_reason);
  for (const ReferenceAttempt& attempt : attempts_of(one)) {
    const std::string prefix = "reference_benchmark_" + attempt.reference + "_";
    properties.emplace_back(prefix + "status", attempt.status);
    for (const PhaseRow& phase : reference_phases) {
      properties.emplace_back(prefix + std::string(phase.key),
                              exact_text(attempt.*phase.milliseconds));
    }
  }
  std::erase_if(properties, [](const auto& property) { return property.second.empty(); });
  return properties;
}

std::string failure_message(const CaseResult& one) {
  const std::string replay = one.replay.empty() ? "" : "\nreplay: " + one.replay;
  return fmt::format("{}: {}{}", name_of(one.status), one.reason, replay);
}

std::string test_seconds(const CaseResult& one) {
  return one.latency_ms ? fmt::format("{:.9f}", *one.latency_ms / 1000) : "0";
}

}  // namespace opgauge::report
