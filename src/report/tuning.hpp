// What `tune` found, in words, and as a file for a build.
#pragma once

#include "results/result.hpp"

namespace opgauge::report {

// The winner, its ties, how many were tried, and those that were dropped: a line each.
std::vector<std::string> tuning_lines(const CaseResult& one);
// Whether it is the winning row of --all-variants. Those are printed before they race, so the
// summary has its lines.
bool is_variant_row(const CaseResult& one);
// The best single configuration; none for a run that tuned nothing.
std::vector<std::string> tuning_summary(const RunResult& run);

// The first throws Error if no configuration suits all cases.
std::string tuning_header(const RunResult& run);
std::string tuning_json(const RunResult& run);

}  // namespace opgauge::report
