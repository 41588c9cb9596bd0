#include "run/regression.hpp"

#include <fmt/ranges.h>

#include "results/printable.hpp"

namespace opgauge {

std::string regression_in(const CaseResult& result, double percent) {
  for (const Outcome& baseline : result.baselines) {
    if (!baseline.speedup || !baseline.speedup_interval || baseline.speedup_interval->high >= 1)
      continue;
    const double slower_percent = 100 * (1 / *baseline.speedup - 1);
    if (slower_percent <= percent) continue;
    return fmt::format("{} takes {:.1f}% longer than on {}", result.full_name, slower_percent,
                       baseline.engine);
  }
  return "";
}

void check_for_regressions(const RunResult& run, double percent) {
  std::vector<std::string> regressions;
  bool has_compared = false;
  for (const CaseResult& result : run.cases) {
    if (std::string regression = regression_in(result, percent); !regression.empty()) {
      regressions.push_back(printable(regression));
    }
    for (const Outcome& baseline : result.baselines) {
      has_compared = has_compared || baseline.speedup_interval;
    }
  }
  if (!regressions.empty()) {
    fail("slower by more than {}%:\n  {}", percent, fmt::join(regressions, "\n  "));
  }
  if (!has_compared) fail("--fail-on-regression: no case was timed beside a correct baseline");
}

}  // namespace opgauge
