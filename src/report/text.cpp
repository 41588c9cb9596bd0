#include "report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/insight.hpp"
#include "report/reference_benchmark.hpp"
#include "report/summary.hpp"
#include "report/tuning.hpp"
#include "report/wording.hpp"
#include "results/document.hpp"

namespace opgauge::report {
namespace {

constexpr std::size_t note_indent = 4;

Ink status_ink(const Outcome& outcome) {
  return outcome.passed() ? Ink::green : outcome.failed() ? Ink::red : Ink::yellow;
}

std::string heading_text(const RunHeading& run, const TextStyle& style) {
  std::string text;
  for (const std::string& line : describe_run(run)) {
    text += wrapped(line, 0, text.empty() ? Ink::bold : Ink::plain, style);
  }
  return text;
}

// Not in a narrow terminal, or for a file from before results named caches and bounds.
std::size_t bound_width(const RunHeading& run, const TextStyle& style) {
  return style.width >= 96 && !run.machine.cache_bytes.empty() ? 8 : 0;
}

std::string op_title(const RunHeading& run, const CaseResult& one, const TextStyle& style) {
  const std::string op = one.op.empty() ? "(no op)" : one.op;
  if (!run.settings.benchmark) return "\n" + inked(op, Ink::bold, style) + "\n";
  const std::string columns = fmt::format(" {} {:>7} {:<19} {:>10} {:>4} {:>4}", "status", "time",
                                          "fastest baseline", "speed-up", "GB/s", "roof");
  const std::size_t bound = bound_width(run, style);
  const std::string title =
      name_column(op, name_width(style) - bound) + columns + (bound > 0 ? " bound" : "");
  return "\n" + inked(title, Ink::bold, style) + "\n";
}

std::string timed_row(const CaseResult& one, std::size_t bound, const TextStyle& style) {
  std::string row = name_column(one.name, name_width(style) - bound) + " " +
                    inked(name_of(one.status), status_ink(one), style);
  if (!one.latency_ms && !one.skips_native()) return row + "\n";
  const Cells cells = cells_of(one);
  const auto dashed = [](const std::string& cell) { return cell.empty() ? "-" : cell; };
  const Ink verdict = one.verdict == "faster"   ? Ink::green
                      : one.verdict == "slower" ? Ink::red
                                                : Ink::plain;
  row += fmt::format(" {:>7} {:<11} {:>7} ", dashed(cells.time),
                     clipped(dashed(cells.baseline), 11), cells.baseline_time);
  row += inked(fmt::format("{:>5}", dashed(cells.speedup)), verdict, style);
  row += fmt::format(" {:>4} {:>4} ", cells.margin,
                     one.gb_per_s.value_or(1) < 0.0095 ? "0.00" : dashed(cells.bandwidth));
  row += inked(fmt::format("{:>4}", dashed(cells.roof)),
               is_above_roof(one) ? Ink::yellow : Ink::plain, style);
  return row + (bound > 0 ? " " + dashed(one.bound) : "") + "\n";
}

std::string untimed_row(const CaseResult& one, const TextStyle& style) {
  const std::string status =
      inked(fmt::format("{:<8}", name_of(one.status)), status_ink(one), style);
  if (!one.passed() || one.reference.empty()) return status + " " + one.name + "\n";
  std::string judged = "reference " + one.reference;
  if (one.budget_used == 0) judged += ", no error";
  if (one.budget_used > 0) judged += ", " + percent_text(one.budget_used) + " of the error budget";
  const std::size_t column = name_width(style) + 4;
  const std::string gap(column - std::min(column, character_count(one.name)) + 1, ' ');
  return status + " " + one.name + gap + inked(judged, Ink::faint, style) + "\n";
}

std::string case_text(const RunHeading& run, const CaseResult& named, bool titled,
                      const TextStyle& style) {
  const CaseResult one = with_labels(run, named);
  std::string text = titled ? op_title(run, one, style) : "";
  text += run.settings.benchmark ? timed_row(one, bound_width(run, style), style)
                                 : untimed_row(one, style);
  text += wrapped(one.reason, note_indent, Ink::plain, style);
  std::vector<std::string> remarks = remarks_of(one);
  if (!one.device.empty() && one.device != run.machine.device_kind)
    remarks.insert(remarks.begin(), "on " + one.device);
  if (!one.path.empty() && one.latency_ms) remarks.push_back(one.path + " path");
  if (!one.bound.empty() && bound_width(run, style) == 0)
    remarks.insert(remarks.begin(), "bound by " + one.bound);
  if (const std::string range = cells_of(one).range; !range.empty()) {
    remarks.insert(remarks.begin(), "speed-up " + range);
  }
  text += wrapped(fmt::to_string(fmt::join(remarks, "; ")), note_indent, Ink::faint, style);
  for (const std::string& line :
       is_variant_row(one) ? std::vector<std::string>{} : tuning_lines(one)) {
    text += wrapped(line, note_indent, Ink::plain, style);
  }
  for (const std::string& line : insight_lines(one))
    text += wrapped(line, note_indent, Ink::faint, style);
  for (const std::string& warning : one.warnings) {
    text += wrapped("warning: " + warning, note_indent, Ink::yellow, style);
  }
  // These are never broken, since people paste them and scripts search for them.
  const std::string indent(note_indent, ' ');
  if (one.skips_native()) text += indent + native_skip_line(one) + "\n";
  if (!one.replay.empty()) text += indent + "replay: " + one.replay + "\n";
  return text + reference_attempt_lines(one);
}

// In a long run the failures have scrolled away.
std::string failure_list(const RunResult& run, std::size_t failed, const TextStyle& style) {
  constexpr std::size_t most = 10;
  std::string text;
  std::size_t listed = 0;
  for (const CaseResult& one : run.cases) {
    if (!one.failed() || listed++ >= most) continue;
    text += fmt::format("  {} {}\n", inked(name_of(one.status), Ink::red, style), one.full_name);
  }
  return failed > most ? text + fmt::format("  and {} more\n", failed - most) : text;
}

std::string summary_text(const RunResult& run, const TextStyle& style) {
  const Summary summary = summarize(run);
  const std::vector<std::string> lines = summary_lines(run);
  const bool good = summary.failed == 0 && summary.passed > 0;
  std::string text = "\n" + wrapped(lines[0], 0, good ? Ink::green : Ink::red, style);
  if (run.cases.size() > 1) text += failure_list(run, summary.failed, style);
  for (std::size_t i = 1; i < lines.size(); ++i) text += wrapped(lines[i], 0, Ink::plain, style);
  for (const std::string& line : baseline_trouble_lines(run)) {
    text += wrapped(clipped(line, 2 * std::max(style.width, 40) - 20), 0, Ink::faint, style);
  }
  return run.settings.benchmark_reference ? text + reference_total_lines(run) : text;
}

std::string run_text(const RunResult& run, const TextStyle& style) {
  std::string text = heading_text(run, style);
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    text += case_text(run, run.cases[i], i == 0 || run.cases[i - 1].op != run.cases[i].op, style);
  }
  return text + summary_text(run, style);
}

std::string overview_text(std::span<const RunResult> runs, const TextStyle& style) {
  const auto row = [](std::string_view label, const std::string& engine, const std::string& machine,
                      const auto& passed, const auto& failed, const std::string& speedup) {
    return fmt::format("{} {:<16} {:<32} {:>6} {:>6} {:>8}", name_column(label, 26),
                       clipped(engine, 16), clipped(machine, 32), passed, failed, speedup);
  };
  std::string text =
      inked(row("run", "engine", "machine", "passed", "failed", "speed-up"), Ink::bold, style);
  for (const RunResult& run : runs) {
    const Summary summary = summarize(run);
    text +=
        "\n" + row(run.label, run.engine.name, machine_name(run), summary.passed, summary.failed,
                   summary.geometric_mean ? speedup_text(summary.geometric_mean) : "-");
  }
  return text + "\n";
}

}  // namespace

std::string text(std::span<const RunResult> runs, const TextStyle& style) {
  if (runs.size() == 1) return run_text(runs[0], style);
  std::string all;
  for (const RunResult& run : runs) {
    all += inked("== " + run.label + " ==", Ink::bold, style) + "\n" + run_text(run, style) + "\n";
  }
  return all + overview_text(runs, style);
}

}  // namespace opgauge::report

namespace opgauge {

std::string text_report(const RunResult& run, const TextStyle& style) {
  return report::run_text(printable_run(run), style);
}

std::string text_report(const Json& document, const TextStyle& style) {
  return text_report(run_from_json(document), style);
}

std::string text_heading(const RunHeading& heading, const TextStyle& style) {
  return report::heading_text(printable_run({heading}), style);
}

std::string text_case(const RunResult& run, const CaseResult& one, const TextStyle& style) {
  std::size_t before = run.cases.size();
  if (before > 0 && run.cases.back().full_name == one.full_name) --before;
  const bool titled = before == 0 || run.cases[before - 1].op != one.op;
  return report::case_text(printable_run({static_cast<const RunHeading&>(run)}),
                           printable_case(one), titled, style);
}

std::string text_summary(const RunResult& run, const TextStyle& style) {
  return report::summary_text(printable_run(run), style);
}

}  // namespace opgauge
