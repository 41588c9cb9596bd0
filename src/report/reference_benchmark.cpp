#include "report/reference_benchmark.hpp"

#include <fmt/format.h>

#include <map>

#include "results/figures.hpp"

namespace opgauge::report {
namespace {

std::string phases_text(const ReferenceAttempt& attempt) {
  std::string text;
  for (const PhaseRow& phase : reference_phases) {
    if (const Figure time = attempt.*phase.milliseconds)
      text += fmt::format(" {}={:.3f}", phase.key, *time);
  }
  return text;
}

struct ReferenceTotal {
  std::size_t measured = 0;
  ReferenceAttempt sums;

  void add(const ReferenceAttempt& attempt) {
    ++measured;
    for (const PhaseRow& phase : reference_phases) {
      Figure& sum = sums.*phase.milliseconds;
      if (const Figure time = attempt.*phase.milliseconds) sum = sum.value_or(0) + *time;
    }
  }
};

std::string startup_lines(const RunHeading& run) {
  std::string text;
  if (!run.reference_startups) return text;
  for (const ReferenceStartup& startup : *run.reference_startups) {
    text += fmt::format(
        "[ REFERENCE BENCHMARK STARTUP ] reference={} startup_ms={:.3f} compile_ms={:.3f}\n",
        startup.reference, startup.startup_ms, startup.compile_ms);
  }
  return text;
}

}  // namespace

std::string reference_attempt_lines(const CaseResult& one) {
  std::string text;
  for (const ReferenceAttempt& attempt : attempts_of(one)) {
    text += fmt::format("[ REFERENCE BENCHMARK ] {} reference={} status={}{}\n", one.full_name,
                        attempt.reference, attempt.status, phases_text(attempt));
  }
  return text;
}

std::string reference_total_lines(const RunResult& run) {
  std::map<std::string, ReferenceTotal> totals;
  for (const CaseResult& one : run.cases) {
    for (const ReferenceAttempt& attempt : attempts_of(one)) {
      if (attempt.status == "verified") totals[attempt.reference].add(attempt);
    }
  }
  std::string text = startup_lines(run);
  if (totals.empty()) text += "[ REFERENCE BENCHMARK SUMMARY ] measured=0\n";
  for (const auto& [reference, total] : totals) {
    text += fmt::format("[ REFERENCE BENCHMARK SUMMARY ] reference={} measured={}{}\n", reference,
                        total.measured, phases_text(total.sums));
  }
  return text;
}

}  // namespace opgauge::report
