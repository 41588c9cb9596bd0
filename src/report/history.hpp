// Each case's time over a series of runs.
#pragma once

#include "report/comparison.hpp"

namespace opgauge::report {

// Points into the runs.
struct Trend {
  std::string name;
  // One for each run, from the last run that had the case. `after` is null where a run lacks it.
  std::vector<Change> steps;
  // The last run that timed it, from the first that did.
  Change overall;
};

struct History {
  std::span<const RunResult> runs;
  std::vector<Trend> trends;  // those that fail now or have slowed come first
  std::vector<std::string> warnings;
};

History history_of(std::span<const RunResult> runs);

std::string history_text(const History& history, const TextStyle& style);
std::string history_markdown(const History& history);
std::string history_html(const History& history);

}  // namespace opgauge::report
