// What changed between two runs, once the machine's own change of pace is taken out.
#pragma once

#include <string>
#include <vector>

#include "report/terminal.hpp"
#include "results/result.hpp"

namespace opgauge::report {

// Points into the runs. One of the two is null for a case that was added or removed.
struct Change {
  const CaseResult* before = nullptr;
  const CaseResult* after = nullptr;
  // Of two times: faster, slower, same or inconclusive. Otherwise: new failure, lost support,
  // fixed, new support, added, removed or unchanged.
  std::string verdict;
  std::string note;
  Figure ratio;  // the new time over the old, with the drift divided out
  Interval interval;
  Figure drift;         // how much longer unchanged work took in the new run
  std::string witness;  // what showed the drift: baselines, roof or none

  const CaseResult& latest() const { return after != nullptr ? *after : *before; }
  // A new failure, lost support, or slower by more than this.
  bool is_regression(double percent) const;
};

struct Comparison {
  std::vector<Change> changes;  // in the new run's order, and then the removed
  std::vector<std::string> warnings;
};

Comparison compare(const RunResult& before, const RunResult& after);

// A percentage, or a factor where that would run to four digits.
std::string change_text(Figure ratio);

std::string comparison_markdown(const Comparison& comparison);
std::string comparison_text(const Comparison& comparison, const TextStyle& style);
std::string comparison_json(const Comparison& comparison);

}  // namespace opgauge::report
