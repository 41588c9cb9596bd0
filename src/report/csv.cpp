#include "report/csv.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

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

// Gives each column's name and field together, so that the two cannot get out of step.
template <class Add>
void each_column(const RecordedRun& run, const RecordedCase& one, Add add) {
  const auto words = [&](const char* name, std::string_view text) { add(name, text_field(text)); };
  const auto number = [&](const char* name, Figure value) { add(name, exact_text(value)); };
  const auto native = [&](const char* name, Figure value) {
    add(name, one.native_skip_reason ? "N/A" : exact_text(value));
  };
  const auto end_of = [](const std::optional<Range>& range, double Range::*end) {
    return range ? Figure((*range).*end) : Figure();
  };
  words("run", run.label);
  words("machine", machine_name(run));
  words("engine", run.engine.name);
  words("op", one.op);
  words("name", one.name);
  words("variant", one.variant);
  words("inputs", one.inputs);
  words("status", one.status);
  words("reason", one.reason);
  words("reference", one.reference);
  number("budget_used", one.budget_used);
  number("latency_ms", one.latency_ms);
  number("latency_low_ms", end_of(one.latency_interval_ms, &Range::low));
  number("latency_high_ms", end_of(one.latency_interval_ms, &Range::high));
  number("predicted_ms", one.predicted_ms);
  words("fastest_baseline", cells_of(one).baseline);
  native("native_latency_ms", one.native_latency_ms);
  native("native_gb_per_s", one.native_gb_per_s);
  native("speedup", one.speedup);
  native("speedup_low", end_of(one.speedup_interval, &Range::low));
  native("speedup_high", end_of(one.speedup_interval, &Range::high));
  words("verdict", one.verdict);
  number("bytes", one.bytes);
  number("flops", one.flops);
  number("gb_per_s", one.gb_per_s);
  number("gflops", one.gflops);
  number("roof_share", one.roof_share);
  std::vector<std::string> notes = notes_of(one);
  std::erase(notes, one.reason);
  words("notes", fmt::to_string(fmt::join(notes, "; ")));
  words("replay", one.replay);
}

}  // namespace

std::string csv(std::span<const RecordedRun> runs) {
  std::string table;
  each_column({}, {}, [&](std::string_view name, std::string_view) { (table += name) += ','; });
  table.back() = '\n';
  for (const RecordedRun& run : runs) {
    for (const RecordedCase& one : run.cases) {
      each_column(run, one,
                  [&](std::string_view, std::string_view cell) { (table += cell) += ','; });
      table.back() = '\n';
    }
  }
  return table;
}

}  // namespace opgauge::report
