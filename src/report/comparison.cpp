#include "report/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/median.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

// Two runs of the same code differ by more than the interval within either one: other addresses,
// other neighbours. These are the margins for that, by how closely the witness follows the machine.
constexpr double margin_with_baselines = 1.05;
constexpr double margin_without_baselines = 1.08;
// An interval that allows no change and lies within this factor is called the same.
constexpr double same_within = 1.15;

// All in natural logarithms of how much longer the new run took.
struct LogEstimate {
  double value = 0;
  double error = 0;
};

double log_error(const std::optional<Interval>& interval) {
  return interval && interval->low > 0 ? std::log(interval->high / interval->low) / 2 : 0;
}

std::optional<double> log_ratio(Figure above, Figure below) {
  if (!above || !below || *above <= 0 || *below <= 0) return {};
  return std::log(*above / *below);
}

std::string version_in(const RunResult& run, const std::string& baseline) {
  for (const RunEngine& engine : run.baselines) {
    if (engine.name == baseline) return engine.version;
  }
  return "";
}

// A baseline ran in the same rounds as the engine, so the ratio of the two speed-ups over it has
// the drift divided out already.
std::vector<LogEstimate> estimates_from_baselines(const Change& change, double raw,
                                                  const std::vector<std::string>& upgraded) {
  std::vector<LogEstimate> estimates;
  for (const Outcome& earlier : change.before->baselines) {
    if (std::find(upgraded.begin(), upgraded.end(), earlier.engine) != upgraded.end()) continue;
    for (const Outcome& later : change.after->baselines) {
      const auto drift = log_ratio(later.latency_ms, earlier.latency_ms);
      if (later.engine != earlier.engine || !earlier.passed() || !later.passed() || !drift)
        continue;
      estimates.push_back(
          {log_ratio(earlier.speedup, later.speedup).value_or(raw - *drift),
           std::hypot(log_error(earlier.speedup_interval), log_error(later.speedup_interval))});
    }
  }
  return estimates;
}

std::optional<double> drift_of_roofs(const CaseResult& before, const CaseResult& after) {
  if (is_bound_by_arithmetic(before)) return log_ratio(before.roof_gflops, after.roof_gflops);
  return log_ratio(before.roof_gb_per_s, after.roof_gb_per_s);
}

void compare_times(Change& change, double raw, const std::vector<std::string>& upgraded) {
  std::vector<LogEstimate> estimates = estimates_from_baselines(change, raw, upgraded);
  const bool witnessed = !estimates.empty();
  change.witness = witnessed ? "baselines" : "none";
  if (!witnessed) {
    const double error = std::hypot(log_error(change.before->latency_interval_ms),
                                    log_error(change.after->latency_interval_ms));
    estimates.push_back({raw, error});
    // A kernel may follow the roof fully or not at all, so both readings are kept.
    if (const auto drift = drift_of_roofs(*change.before, *change.after)) {
      estimates.push_back({raw - *drift, error});
      change.witness = "roof";
    }
  }
  // The interval spans every reading, so witnesses that disagree give no verdict.
  const double margin = std::log(witnessed ? margin_with_baselines : margin_without_baselines);
  double mean = 0;
  Interval span = {HUGE_VAL, -HUGE_VAL};
  for (const auto& [value, error] : estimates) {
    mean += value / static_cast<double>(estimates.size());
    span.low = std::min(span.low, value - std::hypot(error, margin));
    span.high = std::max(span.high, value + std::hypot(error, margin));
  }
  change.ratio = std::exp(mean);
  change.interval = {std::exp(span.low), std::exp(span.high)};
  if (change.witness != "none") change.drift = std::exp(raw - mean);
}

// A case whose drift stands out from the rest was disturbed while it ran, and a disturbance hits
// engine and baseline unequally. So its interval grows by as much as it stands out.
void widen_where_disturbed(std::vector<Change>& changes) {
  std::vector<double> drifts;
  for (const Change& change : changes) {
    if (change.witness == "baselines") drifts.push_back(change.drift.value_or(1));
  }
  if (drifts.size() < 3) return;
  const double usual = median_or_zero(std::move(drifts));
  for (Change& change : changes) {
    if (change.witness != "baselines") continue;
    const double excess = std::exp(std::abs(std::log(change.drift.value_or(1) / usual)));
    change.interval = {change.interval.low / excess, change.interval.high * excess};
  }
}

const char* verdict_within(const Interval& interval) {
  if (interval.low > 1) return "slower";
  if (interval.high < 1) return "faster";
  return std::max(1 / interval.low, interval.high) < same_within ? "same" : "inconclusive";
}

Change compare_cases(const CaseResult* before, const CaseResult& after,
                     const std::vector<std::string>& upgraded) {
  Change change{before, &after, "unchanged"};
  if (!after.passed()) change.note = fmt::format("{}: {}", name_of(after.status), after.reason);
  if (after.failed() && (before == nullptr || !before->failed())) {
    change.verdict = "new failure";
  } else if (before == nullptr) {
    change.verdict = "added";
  } else if (before->passed() && after.unsupported()) {
    change.verdict = "lost support";
  } else if (after.passed() && !before->passed()) {
    change.verdict = before->failed() ? "fixed" : "new support";
  } else if (const auto raw = log_ratio(after.latency_ms, before->latency_ms);
             raw && after.passed()) {
    const std::string earlier = inputs_text(*before);
    const std::string later = inputs_text(after);
    if (earlier == later) {
      compare_times(change, *raw, upgraded);
    } else {
      change.verdict = "inconclusive";
      change.note = fmt::format("the inputs changed from {} to {}", earlier, later);
    }
  }
  return change;
}

}  // namespace

bool Change::is_regression(double percent) const {
  return verdict == "new failure" || verdict == "lost support" ||
         (verdict == "slower" && ratio > 1 + percent / 100);
}

Comparison compare(const RunResult& before, const RunResult& after) {
  Comparison comparison;
  const auto differs = [&](std::string_view what, const std::string& was, const std::string& is,
                           std::string_view consequence = "") {
    if (was == is || was.empty() || is.empty()) return false;
    comparison.warnings.push_back(
        fmt::format("{} changed from {} to {}{}", what, was, is, consequence));
    return true;
  };
  differs("the machine", machine_name(before), machine_name(after));
  differs("the number of threads", count_text(before.settings.threads),
          count_text(after.settings.threads));
  differs("the timing mode", before.settings.mode, after.settings.mode);
  differs("the cache", before.settings.cache, after.settings.cache);
  std::vector<std::string> upgraded;
  for (const RunEngine& baseline : after.baselines) {
    if (differs(baseline.name, version_in(before, baseline.name), baseline.version,
                ", so its times say nothing of the drift")) {
      upgraded.push_back(baseline.name);
    }
  }
  if (before.settings.benchmark != after.settings.benchmark)
    comparison.warnings.emplace_back("only one of the runs is timed");
  if (after.interrupted) comparison.warnings.emplace_back("the new run was interrupted");

  std::multimap<std::string_view, const CaseResult*> unmatched;
  for (const CaseResult& one : before.cases) unmatched.emplace(one.full_name, &one);
  for (const CaseResult& one : after.cases) {
    const auto found = unmatched.lower_bound(one.full_name);
    const bool known = found != unmatched.end() && found->first == one.full_name;
    comparison.changes.push_back(compare_cases(known ? found->second : nullptr, one, upgraded));
    if (known) unmatched.erase(found);
  }
  widen_where_disturbed(comparison.changes);
  for (Change& change : comparison.changes) {
    if (change.ratio) change.verdict = verdict_within(change.interval);
  }
  for (const auto& [name, one] : unmatched) comparison.changes.push_back({one, nullptr, "removed"});
  return comparison;
}

}  // namespace opgauge::report
