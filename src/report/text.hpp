// The report for a terminal. Each function returns whole lines.
#pragma once

#include <span>
#include <string>

#include "core/json.hpp"
#include "report/terminal.hpp"

namespace opgauge {

// The heading, every case and the summary, as the three functions below give them in turn.
std::string text_report(const Json& results, const TextStyle& style);

std::string text_heading(const Json& results, const TextStyle& style);

// `results` holds the cases so far, with or without this one at the end: a case whose op differs
// from the one before gets a title.
std::string text_case(const Json& results, const Json& the_case, const TextStyle& style);

std::string text_summary(const Json& results, const TextStyle& style);

namespace report {

struct RecordedRun;

// Each run in turn and, if there are several, a line for each.
std::string text(std::span<const RecordedRun> runs, const TextStyle& style);

}  // namespace report
}  // namespace opgauge
