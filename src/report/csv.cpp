#include "report/csv.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "report/wording.hpp"

namespace opgauge::report {
namespace {

// A spreadsheet runs a cell that starts like a formula, quoted or not; an apostrophe stops that.
std::string text_field(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \n");
  const bool formula = first != std::string_view::npos &&
                       std::string_view("=+-@").find(text[first]) != std::string_view::npos;
  std::string field = formula ? "'" : "";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return text.find_first_of(",;\"\n") == std::string_view::npos ? field : '"' + field + '"';
}

struct Column {
  std::string_view name;
  std::function<std::string(const RunResult&, const CaseResult&)> field;
};

// `text_of` is a member or a function, of the case or else of the run.
template <class TextOf>
Column text_column(std::string_view name, TextOf text_of) {
  return {name, [text_of](const RunResult& run, const CaseResult& one) {
            if constexpr (std::is_invocable_v<TextOf, const CaseResult&>) {
              return text_field(std::invoke(text_of, one));
            } else {
              return text_field(std::invoke(text_of, run));
            }
          }};
}

Column figure_column(std::string_view key) {
  return {key, [row = find_figure(key)](const RunResult&, const CaseResult& one) {
            return figure_field(one, *row);
          }};
}

Column latency_end_column(std::string_view name, double Interval::*end) {
  return {name, [end](const RunResult&, const CaseResult& one) {
            return one.latency_interval_ms ? exact_text((*one.latency_interval_ms).*end) : "";
          }};
}

Column speedup_end_column(std::string_view name, double Interval::*end) {
  return {name, [end](const RunResult&, const CaseResult& one) -> std::string {
            if (one.skips_native()) return "N/A";
            return one.speedup_interval ? exact_text((*one.speedup_interval).*end) : "";
          }};
}

std::string notes_without_reason(const CaseResult& one) {
  std::vector<std::string> notes = notes_of(one);
  std::erase(notes, one.reason);
  return fmt::to_string(fmt::join(notes, "; "));
}

// Scripts count on the places of these, so the table's other figures come after them.
std::vector<Column> fixed_columns() {
  return {
      text_column("run", &RunResult::label),
      text_column("machine", machine_name),
      text_column("engine", [](const RunResult& run) { return run.engine.name; }),
      text_column("op", &CaseResult::op),
      text_column("name", &CaseResult::name),
      text_column("variant", &CaseResult::variant),
      text_column("inputs", inputs_text),
      text_column("status", [](const CaseResult& one) { return name_of(one.status); }),
      text_column("reason", &CaseResult::reason),
      text_column("reference", &CaseResult::reference),
      figure_column("budget_used"),
      figure_column("latency_ms"),
      latency_end_column("latency_low_ms", &Interval::low),
      latency_end_column("latency_high_ms", &Interval::high),
      figure_column("predicted_ms"),
      text_column("fastest_baseline", [](const CaseResult& one) { return cells_of(one).baseline; }),
      figure_column("native_latency_ms"),
      figure_column("native_gb_per_s"),
      figure_column("speedup"),
      speedup_end_column("speedup_low", &Interval::low),
      speedup_end_column("speedup_high", &Interval::high),
      text_column("verdict", &CaseResult::verdict),
      figure_column("bytes"),
      figure_column("flops"),
      figure_column("gb_per_s"),
      figure_column("gflops"),
      figure_column("roof_share"),
      text_column("notes", notes_without_reason),
      text_column("replay", &CaseResult::replay)};
}

std::vector<Column> all_columns() {
  std::vector<Column> columns = fixed_columns();
  for (const FigureRow& row : figure_rows()) {
    if (std::ranges::count(columns, row.key, &Column::name) > 0) continue;
    columns.push_back(figure_column(row.key));
  }
  columns.push_back(text_column("device", &CaseResult::device));
  columns.push_back(text_column("bound", &CaseResult::bound));
  return columns;
}

}  // namespace

std::string csv(std::span<const RunResult> runs) {
  const std::vector<Column> columns = all_columns();
  std::string table;
  for (const Column& column : columns) table += std::string(column.name) + ',';
  table.back() = '\n';
  for (const RunResult& run : runs) {
    for (const CaseResult& one : run.cases) {
      for (const Column& column : columns) table += column.field(run, one) + ',';
      table.back() = '\n';
    }
  }
  return table;
}

}  // namespace opgauge::report
