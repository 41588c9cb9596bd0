#include "report/html_table.hpp"

#include <fmt/format.h>

#include "report/summary.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

std::string paragraph(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += (text.empty() ? "" : "<br>\n") + escape_markup(line);
  return text.empty() ? "" : "<p>" + text + "</p>\n";
}

std::string html_row(const RunResult& run, const CaseResult& one) {
  constexpr std::size_t status_column = 1;
  const std::vector<std::string> cells = table_cells(run, one);
  std::string row = "<tr>";
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const char* style = i == 0 || i + 1 == cells.size() ? "text-align:left"
                        : i != status_column            ? "white-space:nowrap"
                        : one.passed()                  ? "color:#2da44e"
                        : one.failed()                  ? "color:#e5534b"
                                                        : "color:#bf8700";
    row += fmt::format("<td style=\"{}\">{}", style, escape_markup(cells[i]));
    if (i + 1 == cells.size() && !one.replay.empty()) {
      row += "<br><code>" + escape_markup(one.replay) + "</code>";
    }
    row += "</td>";
  }
  return row + "</tr>\n";
}

}  // namespace

std::string html_table(std::span<const RunResult> runs) {
  std::string text;
  for (const RunResult& run : runs) {
    text += paragraph(describe_run(run)) + "<table>\n<thead><tr>";
    for (const std::string& title : table_titles(run)) text += "<th>" + title + "</th>";
    text += "</tr></thead>\n<tbody>\n";
    for (const CaseResult& one : run.cases) text += html_row(run, one);
    text += "</tbody>\n</table>\n" + paragraph(summary_lines(run)) +
            paragraph(baseline_trouble_lines(run));
  }
  return text;
}

}  // namespace opgauge::report
