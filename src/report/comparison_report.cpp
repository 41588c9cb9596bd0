#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "report/comparison.hpp"
#include "report/markdown.hpp"
#include "report/wording.hpp"

namespace opgauge::report {
namespace {

std::string time_or_dash(const CaseResult* one) {
  return one != nullptr && one->latency_ms ? duration_text(one->latency_ms) : "-";
}

std::string interval_text(const Change& change) {
  if (!change.ratio) return "";
  return change_text(change.interval.low) + " to " + change_text(change.interval.high);
}

std::string change_row(const Change& change, const TextStyle& style) {
  const bool good = change.verdict == "faster" || change.verdict == "fixed";
  const Ink ink = change.is_regression(0) ? Ink::red : good ? Ink::green : Ink::plain;
  std::string row =
      fmt::format("{} {:>7} {:>7} {:>5} {:>6} {:>13} {}\n",
                  name_column(change.latest().name, name_width(style)), time_or_dash(change.before),
                  time_or_dash(change.after), change_text(change.drift), change_text(change.ratio),
                  interval_text(change), inked(change.verdict, ink, style));
  row += wrapped(change.note, 4, Ink::plain, style);
  if (!change.latest().replay.empty() && change.verdict == "new failure") {
    row += "    replay: " + change.latest().replay + "\n";
  }
  return row;
}

std::vector<std::string> comparison_summary(const Comparison& comparison) {
  const std::vector<Change>& changes = comparison.changes;
  std::vector<std::string> counts;
  for (const char* verdict :
       {"faster", "slower", "same", "inconclusive", "new failure", "lost support", "fixed",
        "new support", "added", "removed", "unchanged"}) {
    const auto count = std::count_if(changes.begin(), changes.end(), [&](const Change& change) {
      return change.verdict == verdict;
    });
    if (count > 0) counts.push_back(fmt::format("{} {}", count, verdict));
  }
  std::vector<std::string> lines = {
      fmt::format("{}: {}", counted(changes.size(), "case"), fmt::join(counts, ", "))};

  std::size_t timed = 0;
  std::size_t unwitnessed = 0;
  double logarithms = 0;
  const Change* worst = nullptr;
  for (const Change& change : changes) {
    if (!change.ratio) continue;
    ++timed;
    unwitnessed += change.witness != "baselines" ? 1 : 0;
    logarithms += std::log(*change.ratio);
    if (worst == nullptr || change.ratio > worst->ratio) worst = &change;
  }
  if (worst != nullptr) {
    lines.push_back(fmt::format("Change in time, drift taken out: {} (geometric mean of {})",
                                change_text(std::exp(logarithms / timed)), counted(timed, "case")));
    lines.push_back(
        fmt::format("Worst: {} on {}", change_text(worst->ratio), worst->latest().full_name));
  }
  if (unwitnessed > 0) {
    lines.push_back(fmt::format(
        "{} had no baseline in both runs to show the drift. For a close comparison, use "
        "opgauge bench --engine NEW --baseline OLD",
        counted(unwitnessed, "case")));
  }
  for (const std::string& warning : comparison.warnings) lines.push_back("Warning: " + warning);
  return lines;
}

}  // namespace

std::string change_text(Figure ratio) {
  if (!ratio) return "";
  if (*ratio >= 10) return speedup_text(ratio);
  const long percent = std::lround(100 * (*ratio - 1));
  return percent == 0 ? "0%" : fmt::format("{:+}%", percent);
}

std::string comparison_text(const Comparison& comparison, const TextStyle& style) {
  std::string text;
  const std::string* op = nullptr;
  for (const Change& change : comparison.changes) {
    if (change.verdict == "unchanged") continue;
    if (op == nullptr || *op != change.latest().op) {
      text += op != nullptr ? "\n" : "";
      op = &change.latest().op;
      text += inked(fmt::format("{} {:>7} {:>7} {:>5} {:>6} {:>13} verdict",
                                name_column(*op, name_width(style)), "old", "new", "drift",
                                "change", "interval"),
                    Ink::bold, style) +
              "\n";
    }
    text += change_row(change, style);
  }
  text += op != nullptr ? "\n" : "";
  for (const std::string& line : comparison_summary(comparison)) {
    text += wrapped(line, 0, Ink::plain, style);
  }
  return text;
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string rows;
  for (const Change& change : comparison.changes) {
    if (change.verdict == "unchanged") continue;
    rows +=
        table_row({change.latest().full_name, time_or_dash(change.before),
                   time_or_dash(change.after), change_text(change.drift), change_text(change.ratio),
                   interval_text(change), change.verdict, clipped(change.note, 300)});
  }
  std::string summary = "# opgauge comparison\n\n" + bullets(comparison_summary(comparison));
  if (rows.empty()) return summary;
  return summary + "\n| Case | Old | New | Drift | Change | Interval | Verdict | Notes |\n" +
         "|---|--:|--:|--:|--:|--:|---|---|\n" + rows;
}

std::string comparison_json(const Comparison& comparison) {
  const auto number = [](Figure figure) { return figure ? Json(*figure) : Json(); };
  Json document = {{"schema", 1}, {"warnings", comparison.warnings}, {"cases", Json::array()}};
  for (const Change& change : comparison.changes) {
    Json& one = document["cases"].emplace_back();
    one["full_name"] = change.latest().full_name;
    one["verdict"] = change.verdict;
    one["note"] = change.note.empty() ? Json() : Json(change.note);
    one["old_latency_ms"] = number(change.before != nullptr ? change.before->latency_ms : Figure());
    one["new_latency_ms"] = number(change.after != nullptr ? change.after->latency_ms : Figure());
    one["drift"] = number(change.drift);
    one["drift_source"] = change.drift ? Json(change.witness) : Json();
    one["ratio"] = number(change.ratio);
    one["ratio_interval"] = change.ratio ? Json{change.interval.low, change.interval.high} : Json();
  }
  return document.dump(2) + "\n";
}

}  // namespace opgauge::report
