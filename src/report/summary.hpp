// What a run comes to, for every format.
#pragma once

#include <string>
#include <vector>

#include "results/result.hpp"

namespace opgauge::report {

// Points into the run.
struct Summary {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t unsupported = 0;
  std::string counts;  // "17 passed, 1 wrong"
  // Over the passed cases that have a speed-up, unless it is inconclusive or far above the roof.
  std::size_t compared = 0;
  Figure geometric_mean;
  const CaseResult* worst = nullptr;
  const CaseResult* best = nullptr;
};

Summary summarize(const RunResult& run);

// A sentence each: the counts, the speed-up, and then the caveats.
std::vector<std::string> summary_lines(const RunResult& run);

// What the mean leaves out, flags, floors, unavailable baselines and warnings.
std::vector<std::string> caveat_lines(const RunResult& run);

// For each baseline and status but `passed`: how many cases, and the first one's reason.
std::vector<std::string> baseline_trouble_lines(const RunResult& run);

}  // namespace opgauge::report
