// Figures and names as every format words them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "results/figures.hpp"
#include "results/printable.hpp"

namespace opgauge::report {

using opgauge::printable;

// For XML and HTML, in text or in an attribute.
std::string escape_markup(std::string_view text);

// Each is empty for a figure that was not measured.
std::string three_digits(Figure value);  // "0.12", "12.3", "1234"
std::string duration_text(Figure milliseconds);
std::string speedup_text(Figure speedup);
std::string percent_text(Figure share);
std::string exact_text(Figure value);  // for programs: reads back as the same number
std::string figure_text(Figure value, FigureUnit unit);

// The exact text of a case's figure, or N/A where skip_native applies to it.
std::string figure_field(const CaseResult& one, const FigureRow& row);

// Empty for a number that the file does not give.
std::string count_text(std::optional<std::uint64_t> count);

// "float32[64,3], int64[1]".
std::string inputs_text(const CaseResult& one);

// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

// The figures of a table's row. The baseline's are N/A where skip_native applies.
struct Cells {
  std::string time, baseline, baseline_time, speedup;
  std::string margin;  // the farther end of the speed-up's interval, as "±3%"
  std::string range;   // in its place, for a wide interval: "0.52x to 3.10x"
  std::string interval;
  std::string bandwidth, roof;
};
Cells cells_of(const CaseResult& one);

bool is_above_roof(const CaseResult& one);

// True if it is nearer to the arithmetic roof than to the bandwidth roof.
bool is_bound_by_arithmetic(const CaseResult& one);

// Short phrases for what has no column: own metrics, the prediction, baselines that gave no time.
std::vector<std::string> remarks_of(const CaseResult& one);

// "Native baseline: N/A (<reason>)", or empty.
std::string native_skip_line(const CaseResult& one);

// The reason, the remarks, the line above and the warnings, for a table's last column.
std::vector<std::string> notes_of(const CaseResult& one);

// The columns of a table of cases, and one row of it.
std::vector<std::string> table_titles(const RunHeading& run);
std::vector<std::string> table_cells(const RunHeading& run, const CaseResult& named);

// The device that ran the engine, which may be the CPU.
std::string machine_name(const RunHeading& run);

// With its baselines called by their labels, where they have any.
CaseResult with_labels(const RunHeading& run, CaseResult one);

// What ran, where, and how: a line each.
std::vector<std::string> describe_run(const RunHeading& run);

}  // namespace opgauge::report
