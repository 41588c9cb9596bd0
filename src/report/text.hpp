// The report for a terminal. Each function returns whole lines.
#pragma once

#include <span>
#include <string>

#include "report/terminal.hpp"
#include "results/result.hpp"

namespace opgauge {

// The heading, every case and the summary, as the three functions below give them in turn.
std::string text_report(const RunResult& run, const TextStyle& style);
std::string text_report(const Json& document, const TextStyle& style);

std::string text_heading(const RunHeading& heading, const TextStyle& style);

// `run` holds the cases so far, with or without this one at the end: a case whose op differs
// from the one before gets a title.
std::string text_case(const RunResult& run, const CaseResult& one, const TextStyle& style);

std::string text_summary(const RunResult& run, const TextStyle& style);

namespace report {

// Each run in turn and, if there are several, a line for each.
std::string text(std::span<const RunResult> runs, const TextStyle& style);

}  // namespace report
}  // namespace opgauge
