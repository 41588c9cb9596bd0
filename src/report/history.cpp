#include "report/history.hpp"

#include <algorithm>
#include <map>

namespace opgauge::report {
namespace {

// Each pair of runs is compared once.
class Comparisons {
 public:
  explicit Comparisons(std::span<const RunResult> runs) : runs_(runs) {}

  const Change& of(const std::string& name, std::size_t earlier, std::size_t later) {
    const auto [known, is_new] = changes_.try_emplace({earlier, later});
    if (is_new) {
      for (Change& change : compare(runs_[earlier], runs_[later]).changes) {
        known->second.try_emplace(change.latest().full_name, change);
      }
    }
    return known->second.at(name);
  }

 private:
  std::span<const RunResult> runs_;
  std::map<std::pair<std::size_t, std::size_t>, std::map<std::string, Change>> changes_;
};

void compare_steps(Trend& trend, Comparisons& comparisons) {
  std::optional<std::size_t> last;
  std::vector<std::size_t> timed;
  for (std::size_t run = 0; run < trend.steps.size(); ++run) {
    const CaseResult* result = trend.steps[run].after;
    if (result == nullptr) continue;
    // A time is compared with the last time, across runs in which it failed.
    if (result->latency_ms && !timed.empty()) last = timed.back();
    if (last) trend.steps[run] = comparisons.of(trend.name, *last, run);
    if (result->latency_ms) timed.push_back(run);
    last = run;
  }
  if (timed.size() > 1) trend.overall = comparisons.of(trend.name, timed.front(), timed.back());
}

}  // namespace

History history_of(std::span<const RunResult> runs) {
  History history{runs};
  std::map<std::string_view, std::size_t> places;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const CaseResult& one : runs[run].cases) {
      const auto [place, is_new] = places.try_emplace(one.full_name, history.trends.size());
      if (is_new) history.trends.push_back({one.full_name, std::vector<Change>(runs.size())});
      history.trends[place->second].steps[run].after = &one;
    }
    if (run == 0) continue;
    const RunResult before{static_cast<const RunHeading&>(runs[run - 1])};
    for (const std::string& warning :
         compare(before, {static_cast<const RunHeading&>(runs[run])}).warnings) {
      history.warnings.push_back(runs[run].label + ": " + warning);
    }
  }
  Comparisons comparisons(runs);
  for (Trend& trend : history.trends) compare_steps(trend, comparisons);
  std::ranges::stable_sort(history.trends, {}, [](const Trend& trend) {
    const CaseResult* now = trend.steps.back().after;
    const bool has_slowed = trend.overall.verdict == "slower";
    return std::pair(now == nullptr || !now->failed(),
                     has_slowed ? -trend.overall.ratio.value_or(0) : 0);
  });
  return history;
}

}  // namespace opgauge::report
