#include "report/test_suites.hpp"

#include <fmt/format.h>

#include <map>

#include "report/wording.hpp"

namespace opgauge::report {

std::vector<TestSuite> test_suites(const RecordedRun& run) {
  std::vector<TestSuite> suites;
  std::map<std::string_view, std::size_t> places;
  for (const RecordedCase& one : run.cases) {
    const auto [place, added] = places.emplace(one.op, suites.size());
    if (added) suites.push_back({one.op});
    TestSuite& suite = suites[place->second];
    suite.cases.push_back(&one);
    suite.failures += one.failed() ? 1 : 0;
    suite.skipped += one.unsupported() ? 1 : 0;
  }
  return suites;
}

std::vector<std::pair<std::string, std::string>> test_properties(const RecordedCase& one) {
  const auto native = [&](Figure figure) {
    return one.native_skip_reason ? "N/A" : exact_text(figure);
  };
  std::vector<std::pair<std::string, std::string>> properties = {
      {"variant", one.variant},
      {"reference", one.reference},
      {"budget_used", exact_text(one.budget_used)},
      {"latency_ms", exact_text(one.latency_ms)},
      {"gb_per_s", exact_text(one.gb_per_s)},
      {"roof_share", exact_text(one.roof_share)},
      {"fastest_baseline", one.fastest_baseline},
      {"native_latency_ms", native(one.native_latency_ms)},
      {"native_gb_per_s", native(one.native_gb_per_s)},
      {"speedup", native(one.speedup)},
      {"native_baseline_skip_reason", one.native_skip_reason.value_or("")}};
  for (const ReferenceAttempt& attempt : one.reference_attempts) {
    const std::string prefix = "reference_benchmark_" + attempt.reference + "_";
    properties.emplace_back(prefix + "status", attempt.status);
    for (const auto& [key, time] : attempt.times_ms) {
      properties.emplace_back(prefix + key, exact_text(time));
    }
  }
  std::erase_if(properties, [](const auto& property) { return property.second.empty(); });
  return properties;
}

std::string failure_message(const RecordedCase& one) {
  return one.status + ": " + one.reason + (one.replay.empty() ? "" : "\nreplay: " + one.replay);
}

std::string test_seconds(const RecordedCase& one) {
  return one.latency_ms ? fmt::format("{:.9f}", *one.latency_ms / 1000) : "0";
}

}  // namespace opgauge::report
